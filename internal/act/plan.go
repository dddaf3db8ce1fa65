package act

import (
	"context"
	"errors"
	"slices"

	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/diagnose"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/observe"
	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
)

// Request is what a plan is for. The zero value is an apply of the description.
type Request struct {
	// Rebuild names nodes of the Picture's cluster that get new VMs.
	Rebuild []string
	// RebuildLater names those that further plans will rebuild, so that their data is judged now too.
	RebuildLater []string
	Destroy      bool
	// Restore has the Picture's cluster go back to the snapshot that its first controller will be sent.
	Restore bool
	// DiscardData is as operations.discardData, for this run.
	DiscardData []string
	// Picture, if set, was just taken of one cluster, which then needs no other.
	Picture *observe.Picture
}

// Plan is what an apply would do. Its JSON is what plan --json prints.
type Plan struct {
	// Changes is false if there is nothing to do.
	Changes  bool           `json:"changes"`
	Clusters []*ClusterPlan `json:"clusters"`
	// Own has the stack's other resources.
	Own []ResourceChange `json:"own"`
	// Outputs names those that change. Internal has the addresses of the clusters' VMs, steps and keys that do.
	Outputs  []string `json:"outputs,omitempty"`
	Internal []string `json:"-"`

	// named is the request's DiscardData.
	named []string
	// actions are all that Apply does, in order.
	actions     []action
	saved       *tfrun.Plan
	options     tfrun.Options
	parallelism int
	restoration *Restoration
}

// ResourceChange is in Terraform's terms: its action is create, update, replace or delete.
type ResourceChange struct {
	Address string `json:"address"`
	Action  string `json:"action"`
}

func (p *Project) planOnce(ctx context.Context, request Request) (*Plan, error) {
	if p.Root != "" {
		return nil, errIsModule
	}
	// What an earlier plan of this run passed over may be there by now.
	if err := p.load(ctx, nil); err != nil {
		return nil, err
	}
	state, err := p.State(ctx)
	if err != nil {
		return nil, err
	}
	var clusters []*Live
	p.Findings = nil
	for _, c := range p.Clusters {
		picture, intent := request.Picture, diagnose.Intent{Rebuild: request.Rebuild, Destroy: request.Destroy}
		if picture == nil || picture.Key() != c.Key() {
			picture, intent.Rebuild = observe.Take(ctx, c, state, observe.Stored), nil
		} else if request.Restore {
			c, intent.Restore = abandoned(c), true
		}
		// Only the stack says which resources are the cluster's.
		inStack := *picture
		inStack.Cluster = c
		live := p.live(&inStack, intent)
		clusters, p.Findings = append(clusters, live), append(p.Findings, live.Findings...)
	}
	plan, err := newPlan(clusters, request.Destroy)
	if err != nil {
		return nil, err
	}
	if err := p.planWithConsent(ctx, plan, request); err != nil {
		return nil, err
	}
	if err := p.review(ctx, plan); err != nil {
		return nil, err
	}
	plan.describe(p.stack)
	plan.actions = plan.listActions(p.stack)
	return plan, nil
}

// planWithConsent has Terraform plan, and refuses if that would lose data which is not named.
func (p *Project) planWithConsent(ctx context.Context, plan *Plan, request Request) error {
	plan.takeConsent(request.DiscardData)
	for _, c := range plan.Clusters {
		if len(c.live.Intent.Rebuild) > 0 {
			c.rebuiltLater = request.RebuildLater
		}
	}
	if err := p.previewPlan(ctx, plan); err != nil || request.Destroy {
		return err
	}
	hasVouched, err := plan.judgeData(func(l *Live, nodes []observe.Departure) map[string]observe.Contents {
		return l.AskContents(ctx, nodes)
	})
	if hasVouched {
		return p.previewPlan(ctx, plan)
	}
	return err
}

func (p *Project) previewPlan(ctx context.Context, plan *Plan) (err error) {
	if err := p.load(ctx, plan.run()); err != nil {
		return err
	}
	plan.saved, err = p.terraformPlan(ctx, plan, plan.preview(p.stack))
	return err
}

// newPlan takes the repairs of the findings, or refuses.
func newPlan(clusters []*Live, destroys bool) (*Plan, error) {
	plan := &Plan{Own: []ResourceChange{}, options: tfrun.Options{Destroy: destroys}}
	for _, live := range clusters {
		if live.DatacenterErr != nil && !live.Proxmox.IsKnownOnlyInApply() {
			return nil, live.DatacenterErr
		}
		c := newClusterPlan(live)
		if err := c.refusals(diagnose.Refusal); err != nil {
			return nil, err
		}
		plan.Clusters = append(plan.Clusters, c)
		plan.options.Replace = slices.Concat(plan.options.Replace, c.repairs.rerun, c.rebuilding(), c.rejoining(),
			c.restoring())
		plan.options.NoRefresh = plan.options.NoRefresh || live.NeedsNoRefresh()
	}
	return plan, nil
}

// run is what the stack must be synthesized with.
func (plan *Plan) run() contract.Run {
	run := contract.Run{}
	for _, c := range plan.Clusters {
		operations := contract.Operations{Skip: c.repairs.skip, DiscardData: c.discards}
		if c.live.Intent.Restore {
			operations.Restore = node.StagedSnapshot
		}
		if len(c.repairs.skip)+len(c.discards) > 0 || c.live.Intent.Restore {
			run[c.live.Key()] = operations
		}
	}
	return run
}

// preview gives the options of the plan that is shown. Until the apply has taken the
// forgotten resources out of the state, a refresh would fail on them, or mistake them.
func (plan *Plan) preview(stack *observe.Stack) tfrun.Options {
	options := plan.options
	for _, c := range plan.Clusters {
		for _, address := range c.repairs.forget {
			options.NoRefresh = true
			if _, isDeclared := stack.Find(address); isDeclared && !options.Destroy {
				options.Replace = append(slices.Clip(options.Replace), address)
			}
		}
	}
	return options
}

// terraformPlan plans a second time where a node has not just agreed to a change of its disks.
func (p *Project) terraformPlan(ctx context.Context, plan *Plan, options tfrun.Options) (*tfrun.Plan, error) {
	terraform, err := p.program()
	if err != nil {
		return nil, err
	}
	saved, err := terraform.Plan(ctx, options)
	var questions []string
	for _, c := range plan.Clusters {
		questions = append(questions, c.diskQuestions(saved, err)...)
	}
	if len(questions) > 0 {
		options.Replace = slices.Concat(options.Replace, questions)
		saved, err = terraform.Plan(ctx, options)
	}
	return saved, p.explain(ctx, err, nil)
}

// diskQuestions takes the outcome of a plan, and gives the steps that ask the nodes about their disks.
func (c *ClusterPlan) diskQuestions(saved *tfrun.Plan, err error) (steps []string) {
	names := c.live.Names
	if failure, failed := errors.AsType[*tfrun.Failure](err); failed {
		for _, diagnostic := range failure.Errors {
			message := contract.ParseMessage(diagnostic.Detail)
			if message.Code == contract.DisksUnchecked && len(message.Arguments) > 0 &&
				message.Arguments[0] == c.live.Key() {
				steps = append(steps, names.Address(contract.DiskDrift))
				for _, node := range message.Arguments[1:] {
					phase := contract.DiskEdits
					if c.awaitsFirstLogin(node) {
						phase = contract.DiskBaseline
					}
					steps = append(steps, names.Instance(phase, node))
				}
			}
		}
	}
	if err != nil {
		return steps
	}
	// An answer from an earlier attempt may have been cut off by a kill.
	for _, n := range c.live.Nodes {
		answer := names.Instance(contract.DiskCheck, n.Name)
		changesDisks := saved.Creates(names.Instance(contract.DisksChanged, n.Name))
		if changesDisks && c.live.State.Has(answer) && !saved.Creates(answer) {
			steps = append(steps, names.Instance(contract.DiskEdits, n.Name))
		}
		if saved.Creates(answer) && c.awaitsFirstLogin(n.Name) {
			steps = append(steps, names.Instance(contract.DiskBaseline, n.Name))
		}
	}
	return steps
}

// awaitsFirstLogin finds a VM whose apply was cut off before that. It cannot be asked, and has nothing to lose.
func (c *ClusterPlan) awaitsFirstLogin(name string) bool {
	n := c.live.Node(name)
	return n != nil && !c.hasDeparture(name) && c.live.Remote.HostKeys[n.Address] == ""
}

func (c *ClusterPlan) hasDeparture(name string) bool {
	return slices.ContainsFunc(c.live.State.Departures(c.live.Cluster), func(old observe.Departure) bool {
		return old.Name == name
	})
}

// losses names the nodes, other VMs and resources of the user's that the plan deletes or stops.
func (plan *Plan) losses() (lost []string) {
	for _, c := range plan.Clusters {
		for _, change := range slices.Concat(c.with(Rebuild), c.with(Remove)) {
			lost = append(lost, change.Name)
		}
		for _, vm := range slices.Concat(c.repairs.stop, c.repairs.deleteFirst) {
			lost = append(lost, vm.String())
		}
	}
	for _, change := range plan.Own {
		if plan.saved.Deletes(change.Address) {
			lost = append(lost, change.Address)
		}
	}
	return lost
}
