package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
		failures = append(failures, p.survey(ctx, c.Cluster, state).troubles(suspects)...)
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
		// Where no node is Ready, the user has yet to install a CNI.
		if trouble := s.troubleOf(n); trouble != "" && (s.hasReadyNode() || !n.isUp()) {
			troubles = append(troubles, errors.New(name+" "+trouble))
		}
	}
	return troubles
}
