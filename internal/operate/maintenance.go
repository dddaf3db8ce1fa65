package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// nodesOn gives a host's nodes, the controllers first.
func (w *Work) nodesOn(ctx context.Context, host string) (targets []target, err error) {
	if err := w.needProxmox("maintenance"); err != nil {
		return nil, err
	} else if err := w.needHost(host); err != nil {
		return nil, err
	}
	for _, n := range w.Nodes {
		// A VM may have been migrated while it was off.
		if w.isOn(host, n) && !n.Skipped || w.nodes[n.Hostname].ours("maintenance") == host {
			t, _, err := w.targetOf(ctx, n)
			if err != nil {
				return nil, err
			}
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// BeginMaintenance drains and stops the nodes of a Proxmox host, and returns their names.
func (w *Work) BeginMaintenance(ctx context.Context, host string) ([]string, error) {
	targets, err := w.nodesOn(ctx, host)
	if err != nil || len(targets) == 0 {
		return nil, err
	}
	var nodes []spec.Node
	for _, t := range targets {
		nodes = append(nodes, t.Node)
	}
	names := node.Names(nodes)
	w.serving = slices.DeleteFunc(w.serving, func(n spec.Node) bool { return slices.Contains(names, n.Name) })
	if controllers := len((&node.Cluster{Nodes: w.Nodes}).With(node.Controller)); len(w.serving) <= controllers/2 {
		return nil, fmt.Errorf("without %s, %d of the %d controllers would be up, and etcd would lose its quorum; "+
			"nothing was changed; first migrate a controller to another host, or repair the ones that are down", host, len(w.serving), controllers)
	}
	if err := w.mayGoAhead("This drains and stops %s.", names); err != nil || w.DryRun {
		return names, err
	}
	return names, w.inTurn(ctx, w.serving[0], nodes[0], func() error {
		if err := w.mark(ctx, "maintenance", nodes); err != nil {
			return err
		}
		for _, t := range slices.Backward(targets) {
			if err := w.stop(ctx, t, host); err != nil {
				return fmt.Errorf("%s: %w; run this again once that is fixed, or give up with: cdk3s maintenance %s --end", t.Name, err, host)
			}
		}
		return nil
	})
}

func (w *Work) stop(ctx context.Context, t target, host string) error {
	if _, err := w.step(ctx, scripts.Hold, w.serving[0], t.Node, values{"maintenance": host}); err != nil {
		return err
	}
	w.board.Say(t.Hostname, "shutting down")
	if err := w.client.ShutDown(ctx, t.vm, w.readyTimeout()); err != nil {
		return fmt.Errorf("the VM did not shut down: %w", err)
	}
	w.board.Say(t.Hostname, "stopped")
	return nil
}

// EndMaintenance starts them again, gives them back to the scheduler, and returns their names.
func (w *Work) EndMaintenance(ctx context.Context, host string) (names []string, err error) {
	targets, err := w.nodesOn(ctx, host)
	if err != nil {
		return nil, err
	}
	targets = slices.DeleteFunc(targets, func(t target) bool {
		kube := w.nodes[t.Hostname]
		return !t.isOff && kube.ours("maintenance") == "" && kube.ours("due") != "maintenance"
	})
	for _, t := range targets {
		names = append(names, t.Name)
	}
	if err := w.mayGoAhead("This starts %s, and lets them take pods again.", names); err != nil || w.DryRun {
		return names, err
	}
	if err := w.start(ctx, targets); err != nil {
		return nil, err
	}
	for _, t := range targets {
		if err := w.resume(ctx, t.Node); err != nil {
			return nil, fmt.Errorf("%s: %w; once that is fixed, run this again", t.Name, err)
		}
	}
	return names, nil
}
