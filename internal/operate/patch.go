package operate

import (
	"context"
	"fmt"
	"strings"

	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// Patch upgrades the packages of the chosen nodes, or of all, one node at a time,
// and restarts those that need it. It returns how many it patched, and restarted.
func (w *Work) Patch(ctx context.Context, selection Selection) (patched, restarted int, err error) {
	selection.All = selection.All || selection.isEmpty()
	nodes, err := w.choose(selection, nil)
	if err != nil {
		return 0, 0, err
	}
	var targets []target
	for _, n := range nodes {
		t, _, err := w.targetOf(ctx, n)
		if err != nil {
			return 0, 0, err
		} else if t.isOff {
			return 0, 0, fmt.Errorf("%s: %s is stopped; start it with: cdk3s restart %[1]s", n.Name, t.vm)
		}
		targets = append(targets, t)
	}
	if err := w.mayGoAhead("This upgrades the packages of %s, and drains and restarts those that need it.", node.Names(nodes)); err != nil {
		return 0, 0, err
	}
	for _, t := range targets {
		if w.DryRun {
			w.board.Printf("Would patch %s, and restart it if it needs that.", t.Name)
			continue
		}
		err := w.inTurn(ctx, w.via(t.Node), t.Node, func() error {
			output, err := w.step(ctx, scripts.Patch, t.Node, t.Node, nil)
			switch {
			case err != nil:
				return err
			case strings.Contains(output, ": patch: needs a restart"):
				restarted++
				return w.restart(ctx, t)
			case w.nodes[t.Hostname].ours("held") != "":
				return w.resume(ctx, t.Node)
			}
			return nil
		})
		if err != nil {
			return patched, restarted, fmt.Errorf("%s: %w; once that is fixed, run this again", t.Name, err)
		}
		patched++
	}
	return patched, restarted, nil
}
