package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cdk3s/cdk3s/internal/node/k3sflags"
)

// RequireNoneBroken asks again, after a plan's apply, the nodes that were not
// Ready before it. An apply cannot fix a dead or wiped node, but must not succeed beside one.
func (p *Project) RequireNoneBroken(ctx context.Context, plan *Plan) error {
	var failures []error
	for _, c := range plan.Clusters {
		suspects := c.notReady(c.skipped)
		if len(suspects) == 0 {
			continue
		}
		state, err := p.state(ctx)
		if err != nil {
			return err
		}
		s := p.survey(ctx, c.Cluster, state)
		// The apply may have repaired what a running node needs to become Ready, such as the CNI.
		for deadline := time.Now().Add(c.readyTimeout()); plan.Changes && s.mayRecover(suspects) && ctx.Err() == nil && time.Now().Before(deadline); {
			time.Sleep(time.Second)
			s = p.survey(ctx, c.Cluster, state)
		}
		failures = append(failures, s.troubles(suspects)...)
	}
	if len(failures) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("the apply has done what it can, but the cluster is not as described:\n%w", errors.Join(failures...))
}

func (s *survey) notReady(skipped []string) (names []string) {
	for _, n := range s.nodes {
		if n.isStored && !n.Skipped && !slices.Contains(skipped, n.Name) && !n.isReady() {
			names = append(names, n.Name)
		}
	}
	return names
}

func (s *survey) troubles(names []string) (troubles []error) {
	if s.apiErr != nil {
		troubles = append(troubles, s.apiErr)
	}
	for _, name := range names {
		n := s.named(name)
		if trouble := s.troubleOf(n); trouble != "" && !n.isReady() && !s.awaitsUsersCNI(n) {
			troubles = append(troubles, errors.New(name+" "+trouble))
		}
	}
	return troubles
}

func (s *survey) mayRecover(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		n := s.named(name)
		return n.isUp() && !n.isReady() && !s.awaitsUsersCNI(n)
	})
}

// awaitsUsersCNI is true of a running node in a cluster whose pod network is the user's to install.
func (s *survey) awaitsUsersCNI(n *sighting) bool {
	cni := s.Description.Network.CNI
	return n.isUp() && (cni == k3sflags.NoCNI || cni != k3sflags.Cilium && k3sflags.FlannelBackend(s.Description.K3s.Settings) == "none")
}
