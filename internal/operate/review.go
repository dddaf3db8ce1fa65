package operate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/proxmox/doctor"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
)

func isData(address string) bool { return strings.HasPrefix(address, "terraform_data.") }

// review refuses what no guard in the stack can see.
func (p *Project) review(ctx context.Context, plan *Plan) error {
	var problems spec.Problems
	for _, c := range plan.Clusters {
		for _, address := range c.downloadsOutOfReach() {
			if plan.saved.Deletes(address) {
				c.forgotten = append(c.forgotten, address)
			}
		}
	}
	if plan.options.Destroy {
		return nil
	}
	for _, address := range slices.Sorted(maps.Keys(plan.saved.Changes)) {
		change := plan.saved.Changes[address]
		switch isLeave := isData(address) && strings.Contains(change.Name, "k3s_leave_"); {
		case isData(address) && strings.HasSuffix(change.Name, "k3s_pins") && change.Change.Actions.Delete():
			return fmt.Errorf("the cluster with %s is no longer in the program, so its VMs would go with no check; "+
				"put it back; to be rid of it, apply the stack with Terraform itself", address)
		case isLeave && plan.saved.Deletes(address) && (change.Change.Actions.CreateBeforeDestroy() || plan.Clusters[0].state.instances[address].CreateBeforeDestroy):
			return fmt.Errorf("create_before_destroy has spread to %s, so the node would lose its VM without leaving the cluster; "+
				"take it off your resources that depend on the cluster, and apply that first", address)
		}
	}
	for _, c := range plan.Clusters {
		report, err := p.consult(ctx, c, plan.saved)
		if err != nil {
			return fmt.Errorf("the checks are incomplete: %w", err)
		}
		if problems = append(problems, report.Problems...); report.QueuesClones {
			plan.parallelism = pve.ParallelClones
		}
	}
	problems = p.Locate(problems)
	if err := problems.Err(); err != nil {
		return err
	}
	for _, warning := range problems {
		p.Board.Printf("%s", warning)
	}
	return nil
}

// consult runs the doctor's checks, if the plan touches a VM or a node has twins.
func (p *Project) consult(ctx context.Context, c *ClusterPlan, saved *tfrun.Plan) (doctor.Report, error) {
	intent, matters := &doctor.Plan{}, false
	for address := range saved.Changes {
		if !strings.HasPrefix(address, c.VMType+".") {
			continue
		}
		if matters = true; saved.Updates(address) {
			intent.Updated = append(intent.Updated, address)
		} else if saved.Deletes(address) {
			intent.Deleted = append(intent.Deleted, address)
		}
	}
	for _, own := range c.census.Own {
		matters = matters || len(own) > 1
	}
	if c.client == nil || !matters {
		return doctor.Report{}, nil
	}
	for _, vm := range slices.Concat(c.leftovers, c.twins, c.idleTwins) {
		intent.Dropped = append(intent.Dropped, vm.VMID)
	}
	for _, address := range c.forgotten {
		if vm := c.census.Held[address]; vm != nil {
			intent.Dropped = append(intent.Dropped, vm.VMID)
		}
	}
	subject := p.subject(c.Cluster, c.state)
	subject.State, subject.Plan = subject.State.Without(c.forgotten...), intent
	subject.State.Exists = true
	report, err := doctor.Check(ctx, c.client, subject)
	// A value that is known only in the apply cannot be found in Proxmox now.
	report.Problems = slices.DeleteFunc(report.Problems, func(problem spec.Problem) bool { return strings.Contains(problem.Message, "${") })
	return report, err
}
