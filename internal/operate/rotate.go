package operate

import (
	"context"
	"fmt"
	"slices"
)

// The secrets that can be rotated, as the command names them.
const (
	Tokens        = "tokens"
	EncryptionKey = "encryption-key"
)

// Rotation replaces a secret on a live cluster.
type Rotation struct {
	// Resumes says that an earlier run was cut off, and that this one finishes it.
	Resumes bool
	// Plan has what is left of a rotation of the tokens, with any edit that is pending.
	Plan *Plan

	secret string
	survey *survey
}

// PlanRotation changes nothing.
func (p *Project) PlanRotation(ctx context.Context, c *Cluster, secret string) (*Rotation, error) {
	state, err := p.state(ctx)
	if err != nil {
		return nil, err
	} else if _, err := state.endpoint(c); err != nil {
		return nil, err
	}
	s := p.survey(ctx, c, state)
	r := &Rotation{Resumes: s.unfinishedRotation() == secret, secret: secret, survey: s}
	// Each rotation has a controller save all shared secrets, and so would undo the other.
	if other := s.unfinishedRotation(); other != "" && other != secret {
		return nil, fmt.Errorf("another rotation is under way, or was cut off; first run: cdk3s rotate %s", other)
	}
	if secret == Tokens {
		return r, p.planTokens(ctx, r)
	}
	return r, s.mayRotateKey(r.Resumes)
}

// unfinishedRotation names its secret, if there is one.
func (s *survey) unfinishedRotation() string {
	switch {
	case s.state.rotatedTokens(s.Cluster).IsUnfinished:
		return Tokens
	case slices.ContainsFunc(s.nodes, func(n *sighting) bool { return n.facts["encryption"] != "" || stageOf(n.kube).isUnderWay() }):
		return EncryptionKey
	}
	return ""
}

// requireReady is for the nodes that a rotation restarts. It can pass over no controller.
func (s *survey) requireReady(matters func(*sighting) bool) error {
	if s.apiErr != nil {
		return fmt.Errorf("nothing was rotated: %w", s.apiErr)
	}
	for _, n := range s.nodes {
		switch {
		case n.Skipped && n.IsController():
			return fmt.Errorf("nothing was rotated, because the controller %s is in operations.skip; repair or rebuild it first", n.Name)
		case !n.Skipped && matters(n) && !n.isReady():
			return fmt.Errorf("nothing was rotated, because %s %s", n.Name, s.whyNotReady(n))
		}
	}
	return nil
}

// Rotate goes on from wherever an earlier run stopped.
func (p *Project) Rotate(ctx context.Context, r *Rotation) error {
	if !r.Resumes {
		if err := p.snapshotFor(ctx, r, "before"); err != nil {
			return fmt.Errorf("%w; nothing was rotated", err)
		}
	}
	if r.secret == Tokens {
		return p.rotateTokens(ctx, r)
	}
	return p.rotateKey(ctx, r)
}

func (p *Project) snapshotFor(ctx context.Context, r *Rotation, when string) error {
	saved, err := p.SaveSnapshot(ctx, r.survey.Cluster, when+"-rotating-"+r.secret)
	if err == nil {
		p.Board.Printf("Saved the snapshot %s on %s.", saved.Name, saved.Node)
	}
	return err
}
