package operate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

// Apply carries a plan out. Where that takes several of Terraform's applies, each
// is planned when its turn comes, and may do nothing that the plan did not show.
func (p *Project) Apply(ctx context.Context, plan *Plan) error {
	if err := p.keepCopies(); err != nil {
		return err
	}
	if err := p.requireSameState(ctx, plan); err != nil {
		return err
	}
	saved := plan.saved
	for _, c := range plan.Clusters {
		if err := p.clearTheWay(ctx, c); err != nil {
			return err
		}
		if len(c.forgotten)+len(c.stopped) > 0 {
			saved = nil
		}
	}
	if targets := p.newNodesFirst(plan); targets != nil {
		if err := p.stage(ctx, plan, nil, targets); err != nil {
			return fmt.Errorf("%w\nNo old node has left", err)
		}
		saved = nil
	}
	failure := p.stage(ctx, plan, saved, nil)
	if _, isOnlyTheBucket := errors.AsType[unprovedBucket](failure); failure != nil && !isOnlyTheBucket {
		return failure
	}
	for _, c := range plan.Clusters {
		if err := p.finish(ctx, c); err != nil {
			return errors.Join(failure, err)
		}
	}
	return failure
}

// unprovedBucket is the failure of an apply whose nodes are all as described.
type unprovedBucket struct{ error }

// requireSameState is for what is done before Terraform would find its plan stale.
func (p *Project) requireSameState(ctx context.Context, plan *Plan) error {
	if !slices.ContainsFunc(plan.Clusters, func(c *ClusterPlan) bool {
		return len(c.leftovers)+len(c.twins)+len(c.edited)+len(c.forgotten)+len(c.stopped) > 0
	}) {
		return nil
	}
	state, err := p.state(ctx)
	if err == nil && !state.holdsTheSame(plan.Clusters[0].state) {
		return errors.New("the state has changed since the plan, so nothing was done; run this again")
	}
	return err
}

func (p *Project) keepCopies() error {
	if p.LocalState != "" {
		if err := tfstate.KeepCopy(p.LocalState, time.Now()); err != nil {
			return fmt.Errorf("cannot keep a copy of the state, so nothing was changed: %w", err)
		}
	}
	return p.terraform.KeepLock()
}

func (p *Project) clearTheWay(ctx context.Context, c *ClusterPlan) error {
	for _, vm := range slices.Concat(c.leftovers, c.twins) {
		p.Board.Say(vm.String(), "stopping")
		if err := c.client.Stop(ctx, vm, c.readyTimeout()); err != nil {
			return fmt.Errorf("cannot stop %s: %w", vm, err)
		}
	}
	for _, vm := range c.leftovers {
		if err := c.client.Delete(ctx, vm, c.readyTimeout()); err != nil {
			return fmt.Errorf("cannot delete %s: %w", vm, err)
		}
		p.Board.Say(vm.String(), "deleted")
	}
	if err := p.startStopped(ctx, c); err != nil {
		return err
	}
	for _, n := range c.edited {
		if _, err := c.run(ctx, n, p.Board, c.script(scripts.Outdate, n, c.id, values{"runs-on": string(node.RoleOf(n))})); err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		}
	}
	for _, address := range c.forgotten {
		if err := p.terraform.Forget(ctx, address); err != nil {
			return err
		}
		// Terraform has left a backup of its own.
		tfstate.Protect(p.LocalState)
	}
	return nil
}

func (p *Project) startStopped(ctx context.Context, c *ClusterPlan) error {
	w := &Work{Cluster: c.Cluster, board: p.Board, id: c.id, client: c.client}
	var targets []target
	for _, n := range c.stopped {
		targets = append(targets, target{Node: n.Node, vm: n.vm, isOff: true})
	}
	if err := w.start(ctx, targets); err != nil {
		return err
	}
	for _, t := range targets {
		if t.IsController() && c.hasDepartures() {
			if err := w.resume(ctx, t.Node); err != nil {
				return fmt.Errorf("%s: %w", t.Name, err)
			}
		}
	}
	return nil
}

// newNodesFirst gives the targets of an apply that does all but the departures.
// Terraform plans only those instances of a resource that are named, if any is.
func (p *Project) newNodesFirst(plan *Plan) (targets []string) {
	for _, c := range plan.Clusters {
		if len(c.newcomers) == 0 {
			continue
		}
		// Of these, the old nodes keep theirs.
		byNode := []string{leavePhase(node.Controller), leavePhase(node.Worker), "disk_edits", "disk_baseline", "contact", "known"}
		// Each is named, since an apply passes over what only an unchanged target waits for.
		for _, name := range slices.Sorted(maps.Keys(p.stack.Resource["terraform_data"])) {
			if phase, isOurs := strings.CutPrefix(name, c.Prefix+"k3s_"); isOurs && !slices.Contains(byNode, phase) && phase != "bucket" {
				targets = append(targets, c.phase(phase))
			}
		}
		for _, n := range c.nodes {
			targets = append(targets, c.hostKeyAddress(n.Name))
			for _, phase := range byNode {
				targets = append(targets, c.instance(phase, n.Name))
			}
		}
	}
	return targets
}

// passing are the failures that the next attempt gets past: bpg saves a pending
// change before it fails to grow a disk, clones give up on a busy storage or host, and an
// HA manager that has just woken up knows no host yet.
var passing = regexp.MustCompile(`(?i)cannot\s+resize\s+disks\s+while|got\s+lock\s+request\s+timeout|got\s+no\s+worker\s+upid|more\s+resources\s+than\s+available\s+nodes`)

func willPass(failure *tfrun.Failure) bool {
	return !slices.ContainsFunc(failure.Errors, func(d tfrun.Diagnostic) bool { return !passing.MatchString(d.String()) })
}

const attempts = 3

// stage applies the saved plan, or else a new one for the targets.
func (p *Project) stage(ctx context.Context, plan *Plan, saved *tfrun.Plan, targets []string) (err error) {
	for attempt := 1; ; attempt++ {
		if saved == nil {
			options := plan.options
			options.Targets = targets
			saved, err = p.plan(ctx, options)
			if saved, err = p.askAboutDisks(ctx, plan, options, saved, err); err != nil {
				return p.explain(ctx, err, nil)
			}
			if err := plan.covers(saved, targets != nil); err != nil {
				return err
			}
		}
		watch := p.newWatch(plan)
		err = p.terraform.Apply(ctx, saved, plan.parallelism, watch.tell)
		plan.options.Replace = slices.DeleteFunc(plan.options.Replace, func(address string) bool { return watch.deleted[address] })
		failure, failed := errors.AsType[*tfrun.Failure](err)
		if failed && len(failure.Errors) == 1 && strings.HasSuffix(failure.Errors[0].Address, "k3s_bucket") {
			return unprovedBucket{p.explain(ctx, err, watch)}
		}
		if !failed || attempt == attempts || !willPass(failure) {
			return p.explain(ctx, err, watch)
		}
		saved = nil
	}
}

// covers fails for a later plan that does more than the one that was shown.
func (plan *Plan) covers(later *tfrun.Plan, keepsOldNodes bool) error {
	for _, c := range plan.Clusters {
		for _, added := range c.newcomers {
			if !keepsOldNodes && later.Creates(c.stepOf(added.Node)) {
				return fmt.Errorf("the apply stopped before any old node left, since %s has not joined; run cdk3s apply again", added.Name)
			}
		}
	}
	for _, address := range slices.Sorted(maps.Keys(later.Changes)) {
		change := later.Changes[address]
		isLeave := strings.Contains(change.Name, "k3s_leave_")
		isVM := slices.ContainsFunc(plan.Clusters, func(c *ClusterPlan) bool { return change.Type == c.VMType })
		switch {
		case isData(address) && strings.Contains(change.Name, "k3s_") && (!isLeave || !later.Deletes(address)):
		case keepsOldNodes && (isLeave || isVM) && change.Change.Actions.Delete(),
			plan.saved.Changes[address] == nil,
			// A clone that failed is tainted, and so replaced.
			later.Deletes(address) && !plan.saved.Deletes(address) && !plan.saved.Creates(address):
			return fmt.Errorf("the apply stopped, since it would now %s %s, which the plan did not show at this point; run cdk3s apply again", actionOf(change), address)
		}
	}
	return nil
}

// finish does what comes after Terraform: it restarts VMs for their new sizes, and deletes twins.
func (p *Project) finish(ctx context.Context, c *ClusterPlan) error {
	var resized, started []string
	for _, change := range c.Nodes {
		if change.Action == StartVM {
			started = append(started, change.Name)
		}
		// One that was started first has its new size only as a pending change.
		if change.Action == RestartVM || change.isHeld || change.isResized {
			resized = append(resized, change.Name)
		}
	}
	if len(resized)+len(started)+len(c.blankTwins) == 0 {
		return nil
	}
	w, err := p.Work(ctx, c.Cluster)
	if err != nil {
		return err
	}
	for _, name := range started {
		if err := w.resume(ctx, c.named(name).Node); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, twin := range c.blankTwins {
		if err := c.client.Delete(ctx, twin, c.readyTimeout()); err != nil {
			return fmt.Errorf("cannot delete %s: %w", twin, err)
		}
		p.Board.Say(twin.String(), "deleted")
	}
	if len(resized) > 0 {
		_, err = w.Restart(ctx, Selection{Names: resized, onlyPending: true})
	}
	return err
}
