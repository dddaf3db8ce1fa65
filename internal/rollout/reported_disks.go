package rollout

import (
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// No provider reads back a disk that was attached by hand. So each VM keeps a list of those on its
// Node, where a departure and the phase in this file read it.

// withDiskReport adds the script that keeps that list to the values of a step on a node.
func (r *Rollout) withDiskReport(values tf.Expr) tf.Expr {
	if !asksNodesAboutDisks(r) {
		return values
	}
	return tf.Exprf(`%s, {"script/report-disks" = %s}`, values, r.script(scripts.ReportDisks))
}

func detachesATA(r *Rollout) bool { return asksNodesAboutDisks(r) && r.Guards.Disks.ATA != nil }

// ataCheck refuses an update of a VM that has a disk on IDE or SATA. It is replaced in each plan
// with such an update, and Terraform destroys a resource before it updates what that depends on.
func (r *Rollout) ataCheck() tf.Data {
	r.local("ata_triggers", r.ataTriggers())
	names := node.Names(r.ownNodes())
	body := tf.Data{
		ForEach: tf.Set(names...), Input: r.storedNode(), Triggers: r.Exprf("local.@ata_triggers[each.key]"),
	}
	if !r.Operations.Abandon {
		values := tf.Exprf("{hostname = self.input.hostname, described = %s}", flag(isAmong(names)))
		deputy := storedHost(tf.Exprf("%s[0]", r.deputies()))
		body.Provisioners = tf.OnDestroy(r.runAlone(scripts.CheckATA, deputy, values))
	}
	return body
}

// ataTriggers are all empty. One forces a replacement by being unknown to the plan, so that a plan can also
// leave it out: for a new VM, and where the controller that would be asked is not running yet.
func (r *Rollout) ataTriggers() tf.Map[tf.Expr] {
	ata, triggers := r.Guards.Disks.ATA, tf.Map[tf.Expr]{}
	for _, n := range r.ownNodes() {
		vm, watcher := r.names.VM(n.Name), "update_of_"+n.Name
		r.blocks.Data(r.Whole(watcher), tf.Data{
			Lifecycle: tf.Lifecycle{ReplaceTriggeredBy: []tf.Address{tf.Address(vm)}},
		})
		isStarted := tf.Exprf("%s.%s", tf.Address(r.names.VM(r.deputyOf(n).Name)), tf.Expr(ata.UnknownAtStart))
		triggers[n.Name] = r.Exprf(`local.@new_vms[%s] || %s ? "" : %s ? "" : substr(%s.id, 0, 0)`,
			tf.Text(n.Name), tf.IsUnknown(isStarted), tf.Expr(ata.Declared(vm)), r.address(contract.Phase(watcher)))
	}
	return triggers
}
