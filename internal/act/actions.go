package act

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/diagnose"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/observe"
	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

// action is one thing that an apply does. Each comes from a line or a note of the plan.
type action struct {
	verb verb
	// cluster is nil for a run of Terraform, which takes the whole stack.
	cluster *ClusterPlan
	vm      *observe.Guest
	// names are nodes' or, for Terraform, addresses.
	names []string
}

type verb string

const (
	stopVM   verb = "stop"
	deleteVM verb = "delete"
	startVMs verb = "start"
	// awaitNodes waits until nodes are Ready, and gives them back to the scheduler.
	awaitNodes verb = "await"
	// outdateK3s lets the next step on a node restart its k3s.
	outdateK3s verb = "outdate k3s on"
	// reviveK3s and renewK3s restart k3s for new certificates: where those have ended, and where they soon will.
	reviveK3s verb = "revive"
	renewK3s  verb = "renew"
	forget    verb = "take out of the state"
	// recordHosts tells the state where VMs have moved to.
	recordHosts verb = "record the hosts of"
	// passOnSnapshots copies the saved snapshots of controllers that leave to those that stay.
	passOnSnapshots verb = "pass on the snapshots of"
	// shareSnapshots copies the saved snapshots to the controllers that have joined.
	shareSnapshots verb = "share the snapshots with"
	// applyNewcomers does all but the departures.
	applyNewcomers verb = "apply only"
	applyStack     verb = "apply"
	restartVMs     verb = "restart"
	markVMs        verb = "mark"
	reapplyAddons  verb = "have k3s apply again"
)

func (a action) String() string {
	if a.vm != nil {
		return fmt.Sprint(a.verb, " ", a.vm)
	}
	return strings.TrimSpace(string(a.verb) + " " + join(a.names))
}

// listActions is the order of an apply.
func (plan *Plan) listActions(stack *observe.Stack) (actions []action) {
	var targets []string
	for _, c := range plan.Clusters {
		actions = slices.Concat(actions, c.actionsBefore(), c.on(recordHosts, c.movedVMs(plan.saved)))
		targets = append(targets, c.newcomersTargets(stack)...)
	}
	if len(targets) > 0 {
		actions = append(actions, action{verb: applyNewcomers, names: targets})
	}
	actions = append(actions, action{verb: applyStack})
	for _, c := range plan.Clusters {
		actions = append(actions, c.actionsAfter()...)
	}
	return actions
}

// actionsBefore clear the way for Terraform.
func (c *ClusterPlan) actionsBefore() []action {
	r := c.repairs
	// Nodes leave through the controllers. In a destroy, those need not be Ready for it.
	needed := where(r.start, func(name string) bool {
		return c.live.Node(name).IsController() && c.hasDepartures() && !c.live.Intent.Destroy
	})
	return slices.Concat(
		c.onVMs(stopVM, slices.Concat(r.deleteFirst, r.stop)),
		c.onVMs(deleteVM, r.deleteFirst),
		c.on(startVMs, r.start),
		c.on(reviveK3s, namesOf(where(c.live.named(r.renew), c.live.isDownByExpiry))),
		c.on(awaitNodes, needed),
		c.on(outdateK3s, r.restartK3s),
		c.on(forget, r.forget),
		c.on(passOnSnapshots, node.Names(c.leavingControllers())),
	)
}

// actionsAfter do what Terraform cannot: they restart VMs for their new sizes, one at a time.
func (c *ClusterPlan) actionsAfter() []action {
	var started, resized []string
	for _, change := range c.Nodes {
		if change.Action == StartVM {
			started = append(started, change.Name)
		}
		// One that was started first has its new size only as a pending change.
		if change.Action == RestartVM || change.isHeld || change.isResized {
			resized = append(resized, change.Name)
		}
	}
	return slices.Concat(
		c.on(markVMs, c.unmarked),
		c.on(awaitNodes, started),
		c.on(shareSnapshots, c.joiningControllers()),
		c.onVMs(deleteVM, c.repairs.deleteLast),
		c.on(restartVMs, resized),
		c.on(renewK3s, where(c.repairs.renew, func(name string) bool { return c.live.Node(name).IsReady() })),
		c.on(reapplyAddons, c.repairs.reapply),
	)
}

func (c *ClusterPlan) on(verb verb, names []string) []action {
	if len(names) == 0 {
		return nil
	}
	return []action{{verb: verb, cluster: c, names: names}}
}

func (c *ClusterPlan) onVMs(verb verb, vms []*observe.Guest) (actions []action) {
	for _, vm := range vms {
		actions = append(actions, action{verb: verb, cluster: c, vm: vm})
	}
	return actions
}

// newcomersTargets gives the targets of an apply that does all but the departures.
// Terraform plans only those instances of a resource that are named, if any is.
func (c *ClusterPlan) newcomersTargets(stack *observe.Stack) (targets []string) {
	if len(c.newcomers) == 0 {
		return nil
	}
	l := c.live
	// Every phase is a target, since Terraform leaves out the dependencies of a target that has no change.
	for _, name := range slices.Sorted(maps.Keys(stack.Resource["terraform_data"])) {
		step := contract.ParseStep("terraform_data." + name)
		isOurs := step.Phase != "" && step.Prefix == l.Prefix
		if isOurs && !slices.Contains(contract.OutlivesDescription, step.Phase) && step.Phase != contract.Bucket {
			targets = append(targets, l.Address(step.Phase))
		}
	}
	for _, n := range l.Nodes {
		targets = append(targets, l.HostKey(n.Name))
		for _, phase := range contract.OutlivesDescription {
			targets = append(targets, l.Instance(phase, n.Name))
		}
	}
	return targets
}

// Apply carries a plan's actions out. Each further run of Terraform is planned
// when its turn comes, and may do nothing that the plan did not show.
func (p *Project) Apply(ctx context.Context, plan *Plan) error {
	if err := p.keepCopies(); err != nil {
		return err
	}
	if err := p.awaitLockBefore(ctx, plan.actions[0]); err != nil {
		return err
	}
	if err := p.requireSameState(ctx, plan); err != nil {
		return err
	}
	var bucketErr error
	for _, a := range plan.actions {
		err := p.perform(ctx, plan, a)
		if _, isOnlyTheBucket := errors.AsType[unprovedBucket](err); isOnlyTheBucket {
			bucketErr = err
		} else if err != nil {
			return errors.Join(bucketErr, err)
		}
	}
	return bucketErr
}

// requireSameState is for what is done before Terraform would find its plan stale.
func (p *Project) requireSameState(ctx context.Context, plan *Plan) error {
	if plan.actions[0].verb == applyStack {
		return nil
	}
	state, err := p.State(ctx)
	if err != nil {
		return err
	}
	if !state.HoldsTheSame(plan.Clusters[0].live.State) {
		return errors.New("the state has changed since the plan, so nothing was done; run this again")
	}
	return nil
}

func (p *Project) keepCopies() error {
	if p.LocalState != "" {
		if err := tfstate.KeepCopy(p.LocalState, time.Now()); err != nil {
			return fmt.Errorf("cannot keep a copy of the state, so nothing was changed: %w", err)
		}
	}
	return p.terraform.KeepLock()
}

func (p *Project) perform(ctx context.Context, plan *Plan, a action) error {
	switch a.verb {
	case applyNewcomers:
		if err := p.terraformApply(ctx, plan, a.names); err != nil {
			return fmt.Errorf("%w\nNo old node has left", err)
		}
		return nil
	case applyStack:
		return p.terraformApply(ctx, plan, nil)
	case stopVM, deleteVM:
		return a.cluster.live.dispose(ctx, a)
	case startVMs:
		return a.cluster.live.start(ctx, a.cluster.live.named(a.names))
	case reviveK3s:
		return a.cluster.live.revive(ctx, a.cluster.live.named(a.names))
	case outdateK3s:
		return a.cluster.live.outdate(ctx, a.names)
	case passOnSnapshots:
		a.cluster.passOnSnapshots(ctx)
		return ctx.Err()
	case saveFirst, prepareRestore, handOver:
		return plan.restoration.perform(ctx, a)
	case forget:
		return p.forget(ctx, a.names)
	case recordHosts:
		return p.recordHosts(ctx, a.cluster.live, a.names)
	}
	// Terraform may have changed the VMs and the controllers since the plan.
	live, err := p.ReachNodes(ctx, a.cluster.live.Cluster)
	if err != nil {
		return err
	}
	switch a.verb {
	case markVMs:
		return live.mark(ctx, a.names)
	case shareSnapshots:
		live.shareSnapshots(ctx, live.LiveControllers(), nil)
		return ctx.Err()
	case renewK3s:
		return live.renew(ctx, live.named(a.names))
	case reapplyAddons:
		return live.reapply(ctx, a.names)
	case restartVMs:
		return live.restartPending(ctx, a.names)
	}
	for _, n := range live.named(a.names) {
		if err := live.resume(ctx, n); err != nil {
			return about(n.Name, err)
		}
	}
	return nil
}

func (l *Live) named(names []string) []*diagnose.Node {
	return where(l.Nodes, func(n *diagnose.Node) bool { return slices.Contains(names, n.Name) })
}

// dispose stops or deletes a VM that is no node's.
func (l *Live) dispose(ctx context.Context, a action) error {
	call, done := l.Datacenter.Client.Stop, "stopped"
	if a.verb == deleteVM {
		call, done = l.Datacenter.Client.Delete, "deleted"
	}
	if err := call(ctx, &a.vm.Guest, l.ReadyTimeout()); err != nil {
		return fmt.Errorf("cannot %s: %w", a, err)
	}
	l.board.Say(a.vm.String(), done)
	return nil
}

func (l *Live) outdate(ctx context.Context, names []string) error {
	for _, n := range l.named(names) {
		values := observe.Values{"runs-on": string(node.RoleOf(n.Node))}
		if _, err := l.step(ctx, scripts.Outdate, n.Node, n.Node, values); err != nil {
			return about(n.Name, err)
		}
	}
	return nil
}

func (p *Project) forget(ctx context.Context, addresses []string) error {
	for _, address := range addresses {
		if err := p.terraform.Forget(ctx, address); err != nil {
			return err
		}
		// Terraform has left a backup of its own.
		tfstate.Protect(p.LocalState)
	}
	return nil
}
