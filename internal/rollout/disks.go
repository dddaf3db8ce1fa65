package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// The phases in this file let a Proxmox provider change a VM's disks only after
// the node has said that nothing is lost. An edit asks the node. A plan that would
// change disks without asking is refused.

func asksNodesAboutDisks(r *Rollout) bool { return r.Guards.Disks != nil }

// Terraform never changes an adopted VM.
func (r *Rollout) ownNodes() []spec.Node {
	return slices.DeleteFunc(machine.VMs(r.Nodes), func(n spec.Node) bool { return n.AdoptedFrom != "" })
}

// diskEdits keeps the time at which each node's disks were last edited.
func (r *Rollout) diskEdits() tf.Data {
	disks, triggers := tf.Map[node.Values]{}, tf.Expr(`each.value["wanted-disks"]`)
	for _, n := range r.ownNodes() {
		wanted := []string{fmt.Sprint(pve.Device(0), " ", n.DiskGiB)}
		for i, disk := range n.DataDisks {
			wanted = append(wanted, strings.TrimSpace(fmt.Sprint(pve.Device(i+1), " ", disk.SizeGiB, " ", disk.Mount)))
		}
		disks[n.Name] = node.Values{
			"hostname": tf.Text(n.Hostname), "address": tf.Text(n.Address),
			"wanted-disks": tf.Text(strings.Join(wanted, "\n")),
		}
		// A node without options keeps the trigger that it has in the state.
		if options := node.DiskOptions(n); options != "" {
			disks[n.Name]["disk-options"] = tf.Text(options)
			triggers = tf.Exprf(`join(%s, concat([each.value["wanted-disks"]], try([each.value["disk-options"]], [])))`,
				tf.Text(contract.BeforeDiskOptions))
		}
	}
	r.local("disks", disks)
	r.alias(contract.DiskEdits)
	return tf.Data{ForEach: r.Exprf("local.@disks"), Triggers: triggers, Input: now, Lifecycle: keepInput()}
}

// diskBaseline keeps the edit that a VM was made with, which nobody could be asked about.
func (r *Rollout) diskBaseline() tf.Data {
	return tf.Data{
		ForEach: r.Exprf("local.@disks"), Lifecycle: keepInput(),
		Input: tf.Object{"at": now, "edit": r.Exprf("local.@disk_edits[each.key].input")},
	}
}

// diskDrift is replaced on request, to tell the nodes that the provider will
// change their disks even where all sizes are as described.
func (r *Rollout) diskDrift() tf.Data { return tf.Data{Input: now, Lifecycle: keepInput()} }

// diskCheck asks a node about each later edit. It must read nothing of the VMs,
// which wait for it.
func (r *Rollout) diskCheck() tf.Data {
	skipped := node.Names(slices.DeleteFunc(r.ownNodes(), func(n spec.Node) bool { return !n.Skipped }))
	// terraform import needs the keys too, and does not know a baseline that is not yet in the state.
	baseline := r.Exprf("terraform_data.@disk_baseline[name].input.edit")
	r.local("edited_disks", r.Exprf("{for name, disks in local.@disks : name => disks "+
		"if %s ? false : !contains(%s, name) && terraform_data.@disk_edits[name].input != %s}",
		tf.IsUnknown(baseline), tf.Tuple(tf.Texts(skipped)), baseline))
	values := r.Exprf(`local.@context, each.value, {node = each.key, "detaches-others" = %s, `+
		`drifted = terraform_data.@disk_drift.input == plantimestamp() ? "true" : "", `+
		`unchecked = "terraform apply '-replace=terraform_data.@disk_baseline[${jsonencode(each.key)}]'"}`,
		flag(tf.Bool(r.Guards.Disks.DetachesOthers)))
	return tf.Data{
		ForEach: r.Exprf("local.@edited_disks"), Triggers: r.Exprf("local.@disk_edits[each.key].id"),
		Input:     tf.Object{"at": now},
		Lifecycle: tf.Lifecycle{IgnoreChanges: tf.Ignored{Arguments: []string{"input.at"}}},
		Provisioners: []tf.Provisioner{
			r.runWith(scripts.CheckDisks, host{address: "each.value.address", key: r.hostKey(eachNode)}, values),
		},
	}
}

func diskWatcher(node string) string { return "disks_of_" + node }

// addDiskWatchers adds a resource for each VM that is new in any plan that
// changes its disks, for whatever reason, and until that change is made.
//
// The departures wait for these, so that one which fails keeps its resource.
func (r *Rollout) addDiskWatchers() (addresses []tf.Address) {
	changedAt := tf.Map[tf.Expr]{}
	for _, vm := range r.vms() {
		if vm.AdoptedFrom != "" {
			continue
		}
		name, lifecycle := diskWatcher(vm.Name), keepInput()
		for _, attribute := range r.Guards.Disks.Attributes(1 + len(vm.DataDisks)) {
			lifecycle.ReplaceTriggeredBy = append(lifecycle.ReplaceTriggeredBy,
				tf.Address(vm.ResourceAddress+"."+attribute))
		}
		r.blocks.Data(r.Whole(name), tf.Data{Input: now, Lifecycle: lifecycle})
		addresses = append(addresses, r.address(contract.Phase(name)))
		if !vm.Skipped {
			changedAt[vm.Name] = tf.Exprf("%s.input", r.address(contract.Phase(name)))
		}
	}
	r.local("disks_changed_at", changedAt)
	return addresses
}

// Where a stale answer can cost a disk's data, each attempt needs a new one.
func mayRetryDisks(r *Rollout) bool { return asksNodesAboutDisks(r) && !r.Guards.Disks.Swaps }

// disksChanged is new until the change that a node has agreed to is made.
func (r *Rollout) disksChanged() tf.Data {
	return tf.Data{
		ForEach: r.Exprf("local.@edited_disks"), Triggers: r.Exprf("terraform_data.@disk_check[each.key].id"),
		Input: tf.Object{"at": now, "after": r.Exprf("length(local.@disks_changed_at)")}, Lifecycle: keepInput(),
	}
}

func (r *Rollout) diskConditions() []tf.Condition {
	agreed := r.address(contract.DiskCheck)
	if mayRetryDisks(r) {
		agreed = r.address(contract.DisksChanged)
	}
	// A plan has all of these. A refresh or an import has only what is in the state.
	r.local("unasked",
		r.Exprf(`try([for name, changed in local.@disks_changed_at : name if changed == plantimestamp() && `+
			`!local.@new_vms[name] `+
			`&& terraform_data.@disk_baseline[name].input.at != plantimestamp() && try(%s[name].input.at, `+
			`"") != plantimestamp()], [])`, agreed))
	r.local("asked_in_vain", r.Exprf(`try([for name, check in terraform_data.@disk_check : name if check.input.at == `+
		`plantimestamp() && local.@new_vms[name]], [])`))
	return []tf.Condition{{
		Holds: r.Exprf("length(local.@unasked) == 0"),
		Message: tf.Templatef("This plan may change the disks of %s, which no new edit asks for: they were changed "+
			"in Proxmox, or an apply or a destroy was cut off. "+
			"If a disk is larger than described, or a data disk has another storage or format, "+
			"make the description match; cdk3s doctor says how. "+
			"For a new VM that no apply has logged in to yet, -replace its instance of %s. "+
			"Otherwise let the nodes check the change, with: %s%s %s",
			r.Exprf(`join(", ", local.@unasked)`), tf.Text(r.address(contract.DiskBaseline)),
			again(r.address(contract.DiskDrift)),
			r.Exprf(`join("", [for name in local.@unasked : " `+
				`'-replace=terraform_data.@disk_edits[${jsonencode(name)}]'"])`),
			tf.Template(contract.DisksUnchecked.Tag(r.prefix+r.Name,
				string(r.Exprf(`join(" ", local.@unasked)`).Template())))),
	}, {
		Holds: r.Exprf("length(local.@asked_in_vain) == 0"),
		Message: tf.Templatef("This plan would make a new VM for %s, and edit its disks too. "+
			"To give it the new disks, and lose the old ones, run: terraform apply%s",
			r.Exprf(`join(", ", local.@asked_in_vain)`),
			r.Exprf(`join("", [for name in local.@asked_in_vain : " '-replace=${%s}${name}' `+
				`'-replace=terraform_data.@disk_baseline[${jsonencode(name)}]'"])`, tf.Text(r.names.VM("")))),
	}}
}
