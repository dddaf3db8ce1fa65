package operate

import (
	"context"
	"errors"
	"fmt"
)

// RequireNoneBroken fails, after a plan's apply, for the nodes that the plan could
// only warn of. It asks them again, since one may have come back.
func (p *Project) RequireNoneBroken(ctx context.Context, plan *Plan) error {
	var failures []error
	for _, c := range plan.Clusters {
		if len(c.broken) == 0 {
			continue
		}
		state, err := p.state(ctx)
		if err != nil {
			return err
		}
		failures = append(failures, p.survey(ctx, c.Cluster, state).troubles(c.broken)...)
	}
	if len(failures) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("the apply has done what it can, but the cluster is not as described:\n%w", errors.Join(failures...))
}

func (s *survey) troubles(names []string) (troubles []error) {
	for _, name := range names {
		if trouble := s.troubleOf(s.named(name)); trouble != "" {
			troubles = append(troubles, errors.New(name+" "+trouble))
		}
	}
	return troubles
}
