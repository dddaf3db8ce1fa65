package operate

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
)

// The command only puts new tokens into the state. The stack takes them to the
// nodes, so that any later apply finishes what a kill has left.

// rotatedTokens is what the stack's resource "rotation" keeps. It is empty before the first rotation.
type rotatedTokens struct {
	Server string `json:"server"`
	Agent  string `json:"agent"`
	// Earlier has the server's tokens of earlier rotations, the newest first, for their snapshots.
	Earlier      []string `json:"earlier"`
	IsUnfinished bool     `json:"unfinished"`
}

func (s *stored) rotatedTokens(c *Cluster) (tokens rotatedTokens) {
	kept := attributes[struct {
		Triggers struct{ Value string } `json:"triggers_replace"`
	}](s, c.phase("rotation"))
	_ = json.Unmarshal([]byte(kept.Triggers.Value), &tokens)
	return tokens
}

func (t rotatedTokens) next() rotatedTokens {
	earlier := []string{}
	if t.Server != "" {
		earlier = append([]string{t.Server}, t.Earlier...)
	}
	return rotatedTokens{Server: newToken(), Agent: newToken(), Earlier: earlier, IsUnfinished: true}
}

// newToken is as long as the first ones.
func newToken() string { return (rand.Text() + rand.Text())[:32] }

func (p *Project) planTokens(ctx context.Context, r *Rotation) error {
	if r.survey.Description.Adopted != nil {
		return errors.New("the tokens of an adopted cluster cannot be rotated, since its nodes may keep them in files that cdk3s does not write")
	}
	if !r.Resumes {
		if err := r.survey.requireReady(func(*sighting) bool { return true }); err != nil {
			return err
		}
	}
	plan, err := p.Plan(ctx, Request{})
	switch {
	case err != nil:
		return err
	case r.Resumes:
		r.Plan = plan
		return requireNoLoss(plan)
	case plan.Changes:
		return errors.New("nothing was rotated, because the plan is not empty; first run: cdk3s apply")
	}
	return nil
}

func requireNoLoss(plan *Plan) error {
	if lost := plan.losses(); len(lost) > 0 {
		return fmt.Errorf("the rotation would also delete or stop %s; first run cdk3s apply, and then this again", join(lost))
	}
	return nil
}

func (p *Project) rotateTokens(ctx context.Context, r *Rotation) (err error) {
	c, plan := r.survey.Cluster, r.Plan
	tokens := r.survey.state.rotatedTokens(c)
	if !r.Resumes {
		earlier := tokens
		tokens = tokens.next()
		if err := p.storeTokens(ctx, c, earlier, tokens); err != nil {
			return err
		}
		if plan, err = p.Plan(ctx, Request{}); err != nil {
			return err
		} else if err := requireNoLoss(plan); err != nil {
			return err
		}
	}
	if err := p.Apply(ctx, plan); err != nil {
		return err
	}
	if err := p.snapshotFor(ctx, r, "after"); err != nil {
		return err
	}
	finished := tokens
	finished.IsUnfinished = false
	return p.storeTokens(ctx, c, tokens, finished)
}

// storeTokens is an apply of its own, so that the state is saved before any node hears of them.
func (p *Project) storeTokens(ctx context.Context, c *Cluster, expected, tokens rotatedTokens) error {
	if err := p.keepCopies(); err != nil {
		return err
	}
	text, _ := json.Marshal(tokens)
	keeper := []string{c.phase("rotation")}
	saved, err := p.plan(ctx, tfrun.Options{Replace: keeper, Targets: keeper, Variables: map[string]string{c.Prefix + "k3s_rotation": string(text)}})
	if err != nil {
		return p.explain(ctx, err, nil)
	}
	// From here on, Terraform itself would find the plan stale.
	if state, err := p.state(ctx); err != nil {
		return err
	} else if state.rotatedTokens(c).Server != expected.Server {
		return errors.New("another run has rotated the tokens meanwhile; see: cdk3s status")
	}
	err = p.terraform.Apply(ctx, saved, 0, nil)
	// The stack tells plans apart by their second.
	time.Sleep(time.Second)
	return p.explain(ctx, err, nil)
}
