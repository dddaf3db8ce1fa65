package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// target is a node to restart. Only on Proxmox does it have a VM.
type target struct {
	spec.Node
	vm *pveclient.Guest
	// isOff needs only a start, and isCordoned only to be given back.
	isOff, isCordoned bool
}

// Restart restarts the chosen nodes one at a time or, with no choice, those with
// pending changes. A provider would restart them all at once, or cut their power.
// It stops at the first that does not come back, and returns how many did.
func (w *Work) Restart(ctx context.Context, selection Selection) (int, error) {
	targets, err := w.restartTargets(ctx, selection)
	if err != nil {
		return 0, err
	}
	if w.DryRun {
		for _, t := range targets {
			w.board.Printf("Would restart %s.", t.Name)
		}
		return 0, nil
	}
	if err := w.start(ctx, targets); err != nil {
		return 0, err
	}
	for done, t := range targets {
		switch {
		case t.isOff:
			err = w.resume(ctx, t.Node)
		case t.isCordoned:
			err = w.inTurn(ctx, w.via(t.Node), t.Node, func() error { return w.resume(ctx, t.Node) })
		default:
			err = w.inTurn(ctx, w.via(t.Node), t.Node, func() error { return w.restart(ctx, t) })
		}
		if err != nil {
			return done, fmt.Errorf("%s: %w; once that is fixed, run cdk3s restart %s", t.Name, err, cmp.Or(selection.again(), t.Name))
		}
	}
	return len(targets), nil
}

// start starts all that are off at once, since a node may need the others to come up.
func (w *Work) start(ctx context.Context, targets []target) error {
	for _, t := range targets {
		if t.isOff {
			w.board.Say(t.Hostname, "starting the VM")
			if err := w.client.Start(ctx, t.vm, w.readyTimeout()); err != nil {
				return fmt.Errorf("%s: the VM did not start: %w; once that is fixed, run this again", t.Name, err)
			}
		}
	}
	return nil
}

func (w *Work) restartTargets(ctx context.Context, selection Selection) ([]target, error) {
	onlyPending := selection.onlyPending || selection.isEmpty()
	if selection.isEmpty() {
		if err := w.needProxmox("restart with no node named"); err != nil {
			return nil, err
		}
		selection.All = true
	}
	nodes, err := w.choose(selection, nil)
	if err != nil {
		return nil, err
	}
	// A pending change is its own note of what is still to do.
	keepsCount := !onlyPending && len(nodes) > 1
	isDone := w.restartedEarlier(selection, nodes, keepsCount)
	var first, rest []target
	for _, n := range nodes {
		t, pending, err := w.targetOf(ctx, n)
		stopped := fmt.Sprintf("%s: %s is stopped; start it with: cdk3s restart %[1]s", n.Name, t.vm)
		switch {
		case err != nil:
			return nil, err
		case t.isOff && !onlyPending:
			first = append(first, t)
		case t.isOff && pending:
			return nil, errors.New(stopped)
		case t.isOff:
			w.board.Printf("warning: %s", stopped)
		case isDone(n):
		case pending || !onlyPending:
			rest = append(rest, t)
		case w.nodes[n.Hostname].ours("held") != "":
			t.isCordoned = true
			first = append(first, t)
		}
	}
	if keepsCount {
		err = w.mark(ctx, restartDue+selection.stamp(time.Now()), slices.DeleteFunc(nodes, isDone))
	}
	// No other node may go while one is down.
	return append(first, rest...), err
}

const restartDue = "restart:"

// restartedEarlier tells the nodes that the same command has finished, before it was cut off.
func (w *Work) restartedEarlier(selection Selection, nodes []spec.Node, keepsCount bool) func(spec.Node) bool {
	now := time.Now()
	isDue := func(n spec.Node) bool {
		return selection.resumes(strings.TrimPrefix(w.nodes[n.Hostname].ours("due"), restartDue), now)
	}
	resumes := keepsCount && slices.ContainsFunc(nodes, isDue)
	if resumes {
		w.board.Printf("An earlier restart was cut off, so this takes only the nodes that it did not finish.")
	}
	return func(n spec.Node) bool { return resumes && w.nodes[n.Hostname] != nil && !isDue(n) }
}

func (w *Work) targetOf(ctx context.Context, n spec.Node) (t target, pending bool, err error) {
	if t.Node = n; w.client == nil {
		return t, false, nil
	}
	if t.vm, err = w.vmOf(n); err != nil {
		return t, false, err
	}
	settings, err := w.client.Settings(ctx, t.vm)
	running := false
	if err == nil {
		running, err = w.client.IsRunning(ctx, t.vm)
	}
	if t.isOff = !running; err != nil {
		return t, false, fmt.Errorf("%s: %w", n.Name, err)
	}
	return t, slices.ContainsFunc(settings, pveclient.Setting.IsPending), nil
}

func (w *Work) restart(ctx context.Context, t target) error {
	if err := w.onItself(ctx, scripts.Hold, t.Node, nil); err != nil {
		return err
	}
	w.board.Say(t.Hostname, "restarting the VM")
	if err := w.reboot(ctx, t); err != nil {
		return fmt.Errorf("the VM did not restart: %w", err)
	}
	return w.resume(ctx, t.Node)
}

// reboot goes through Proxmox where it can, since only that applies pending changes.
func (w *Work) reboot(ctx context.Context, t target) error {
	if t.vm != nil {
		return w.client.Reboot(ctx, t.vm, w.readyTimeout())
	}
	boot := func() string {
		answers, _ := w.inspect(ctx, w.id, []spec.Node{t.Node})
		return answers[t.Name]["boot"]
	}
	before := boot()
	if _, err := w.run(ctx, t.Node, nil, "systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1 systemctl reboot"); err != nil {
		return err
	}
	for deadline := time.Now().Add(w.readyTimeout()); time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Second):
		}
		if now := boot(); now != "" && now != before {
			return nil
		}
	}
	return fmt.Errorf("it is not back after %.0f s", w.readyTimeout().Seconds())
}
