package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// k3s's rotate-keys is one step, but until the other controllers have restarted
// they cannot read the Secrets. Its three stages, with all controllers restarted
// after each, have no such gap.

// stage is what k3s notes on a controller's Node: a stage's name, and the hash of the keys.
type stage string

const (
	prepared    = "prepare"
	rotated     = "rotate"
	rewriting   = "reencrypt_active"
	reencrypted = "reencrypt_finished"
)

func stageOf(kube *object) stage {
	if kube == nil {
		return ""
	}
	return stage(kube.Metadata.Annotations["k3s.io/encryption-config-hash"])
}

func (s stage) name() string {
	name, _, _ := strings.Cut(string(s), "-")
	return name
}

func (s stage) isUnderWay() bool {
	return slices.Contains([]string{prepared, rotated, rewriting}, s.name())
}

// leader gives the index of the first stage that is ahead of all. Others are at most one behind.
func leader(stages []stage) int {
	order := []string{rewriting, reencrypted, rotated, prepared}
	// Beside these, the end is that of an earlier rotation.
	if slices.ContainsFunc(stages, func(s stage) bool { return s.name() == prepared }) {
		order = []string{rotated, prepared}
	}
	for _, name := range order {
		if at := slices.IndexFunc(stages, func(s stage) bool { return s.name() == name }); at >= 0 {
			return at
		}
	}
	return 0
}

func (s *survey) mayRotateKey(resumes bool) error {
	// A restart that was cut off may have left a controller down, and this run starts it.
	if err := s.requireReady(func(n *sighting) bool { return n.IsController() && (!resumes || n.facts == nil) }); err != nil {
		return err
	}
	if stageOf(s.via.kube) == "" {
		return errors.New("this cluster does not encrypt its Secrets, so it has no such key; see k3s.secretsEncryption")
	}
	return nil
}

func (p *Project) rotateKey(ctx context.Context, r *Rotation) error {
	hasBegun := r.Resumes
	for {
		w, err := p.reach(ctx, r.survey.Cluster)
		if err != nil {
			return err
		}
		controllers := w.liveControllers()
		var stages []stage
		for _, n := range controllers {
			stages = append(stages, stageOf(w.nodes[n.Hostname]))
		}
		at := leader(stages)
		first, reached := controllers[at], stages[at]
		if hasBegun && reached.name() != rewriting {
			if err := w.reloadKeys(ctx, slices.Concat(controllers[at:], controllers[:at]), reached); err != nil {
				return err
			}
		}
		if hasBegun && !reached.isUnderWay() {
			return p.endKeyRotation(ctx, r, w)
		}
		next, isUnderWay := map[string]string{prepared: "rotate", rotated: "reencrypt", rewriting: ""}[reached.name()]
		if !isUnderWay {
			next = "prepare"
		}
		if err := w.aboutKeys(ctx, scripts.Encrypt, first, next); err != nil {
			return err
		}
		hasBegun = true
	}
}

func (w *Work) reloadKeys(ctx context.Context, controllers []spec.Node, reached stage) error {
	if reached == "" {
		return errors.New("the controllers' Nodes cannot be read; run this again")
	}
	// No other may restart while one is down.
	isUp := func(n spec.Node) bool { return w.facts[n.Name].is("serving") }
	for _, n := range slices.Concat(slices.DeleteFunc(slices.Clone(controllers), isUp), controllers) {
		if err := w.aboutKeys(ctx, scripts.ReloadKeys, n, string(reached)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Work) aboutKeys(ctx context.Context, step scripts.Step, n spec.Node, stage string) error {
	more := values{"stage": stage}
	if kube := w.nodes[n.Hostname]; kube != nil {
		more["version"] = kube.Status.NodeInfo.KubeletVersion
	}
	err := w.inTurn(ctx, w.via(n), n, func() error {
		_, err := w.step(ctx, step, n, n, more)
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w; once that is fixed, run this again", n.Name, err)
	}
	return nil
}

// endKeyRotation removes the records last, since they tell a second run that this one is unfinished.
func (p *Project) endKeyRotation(ctx context.Context, r *Rotation, w *Work) error {
	if err := p.snapshotFor(ctx, r, "after"); err != nil {
		return err
	}
	for _, n := range w.liveControllers() {
		if _, err := w.asRoot(ctx, n, "", "rm", "-f", "/var/lib/cdk3s/encryption"); err != nil {
			return err
		}
	}
	return nil
}
