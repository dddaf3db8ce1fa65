package rollout

import (
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
)

// This file holds a VM against the state, where a provider finds it by an ID that
// may have passed to another. A VM is the node's if its notes have the mark that
// it was made with. With no mark at all, it must have the hardware that it had.

func marksVMs(r *Rollout) bool { return r.Guards.Marks != nil }

// markLine gives contract.Mark's line.
func (r *Rollout) markLine(name, serial tf.Expr) tf.Expr {
	return r.Exprf("format(%s, %s, substr(local.@context.cluster, 0, %s), %s, %s)",
		tf.Text(contract.MarkFormat), tf.Text(r.Name), tf.Number(contract.MarkIDLength), name, serial)
}

// newMarks gives each node the mark for a VM that this plan makes. A serial fits
// into 31 bits, since a provider may have only a number to keep it in.
func (r *Rollout) newMarks() tf.Expr {
	r.local("new_serials", r.Exprf(`{for name in %s : name => tostring(1000000000 + `+
		`parseint(substr(sha256("${local.@context.cluster} ${name} ${plantimestamp()}"), 0, 7), 16))}`,
		tf.Tuple(tf.Texts(node.Names(machine.VMs(r.Nodes))))))
	r.local("new_marks", r.Exprf(`{for name, serial in local.@new_serials : name => `+
		`[for line in [%s] : {serial = serial, line = line, uuid = uuidv5("url", line)}][0]}`,
		r.markLine("name", "serial")))
	return r.Exprf("local.@new_marks")
}

// markedIdentities is each VM's serial, which no change in the VM touches. A VM
// without one keeps the identity that it had at first sight. A new VM's is unknown.
func (r *Rollout) markedIdentities() tf.Expr {
	vms := tf.Map[tf.Object]{}
	for _, vm := range r.vms() {
		of := func(attribute string) tf.Expr {
			return tf.Exprf("%s.%s", tf.Address(vm.ResourceAddress), tf.Expr(attribute))
		}
		var hardware []tf.Expr
		for _, attribute := range r.Guards.Marks.Hardware {
			hardware = append(hardware, tf.Exprf(`try(lower(%s), "")`, of(attribute)))
		}
		vms[vm.Name] = tf.Object{
			"id": of("id"), "notes": of(r.Guards.Marks.Notes), "serial": of(r.Guards.Marks.Serial),
			"hardware": tf.Tuple(hardware), "identity": tf.Expr(vm.Identity),
		}
	}
	r.local("vms", vms)
	r.local("serials", r.Exprf(`{for name, vm in local.@vms : name => try(regex(%s, vm.serial), "")}`,
		tf.Text("^"+contract.SerialPattern+"$")))
	// A refresh or an import may find nothing of this phase in the state.
	return r.Exprf(`{for name, vm in local.@vms : name => vm.id == "" ? "" : coalesce(local.@serials[name], ` +
		`try(terraform_data.@first_seen[name].input.identity, vm.identity))}`)
}

// firstSeen remembers each VM's hardware. Its input is a contract.FirstSight.
func (r *Rollout) firstSeen() tf.Data {
	r.alias(contract.FirstSeen)
	return tf.Data{
		ForEach: tf.Set(node.Names(machine.VMs(r.Nodes))...), Triggers: r.Exprf("local.@serials[each.key]"),
		Lifecycle: keepInput(),
		Input: tf.Object{
			"at": now, "hardware": r.Exprf("local.@vms[each.key].hardware"),
			"identity": r.Exprf("local.@vms[each.key].identity"),
		},
	}
}

// hasFirstHardware compares the VM of the node each.key with that. It holds in a
// refresh or an import that finds nothing to compare with.
func (r *Rollout) hasFirstHardware() tf.Expr {
	return r.Exprf(`try(anytrue([for part in local.@vms[each.key].hardware : part != "" && ` +
		`contains(local.@first_seen[each.key].input.hardware, part)]), true)`)
}

// proof refuses any plan, also a destroy's, while the VM of the node each.key is not provably its own.
//
// A VM that was made without a mark cannot tell new hardware from a stranger's.
// There the node is the proof: its step runs again, with its host key checked.
func (r *Rollout) proof() tf.Condition {
	r.local("found_serials", r.Exprf("{for name, vm in local.@vms : name => %s}", contract.SerialsIn("vm.notes")))
	serial, found := r.Exprf("local.@serials[each.key]"), r.Exprf("local.@found_serials[each.key]")
	mayAskNode := tf.Exprf("!%s || %s", tf.Bool(r.Operations.Abandon), isAmong(r.Operations.DiscardData))
	isOurs := tf.Exprf(`contains(%s, %s) || length(%[1]s) == 0 && (%[3]s || %[2]s == "" && (%[4]s))`,
		found, serial, r.hasFirstHardware(), mayAskNode)
	sees := tf.Exprf(`length(%s) > 0 ? "the mark of another VM" : "no mark, and it has another MAC address"`, found)
	ifOurs := tf.Exprf(`%s != "" ? "make this the mark in its notes: ${%s}" : length(%s) > 0 ? `+
		`"take that mark out of its notes." : "set operations.discardData: [${each.key}]"`,
		serial, r.markLine(eachNode, serial), found)
	return tf.Condition{Holds: isOurs, Message: tf.Templatef(
		"The VM %s is not provably that of %s: its notes have %s. Nothing was changed. If this state is old, use the "+
			"newest. If that VM has only taken the VMID, give the node a free one and run: terraform state rm "+
			"%s%[2]s. "+
			"If it is the node's own, %[5]s %[6]s",
		r.Exprf("local.@vms[each.key].id"), eachNode, sees, tf.Text(r.names.VM("")), ifOurs,
		tagged(contract.NoProof, tf.Text(r.prefix+r.Name).Expr(), eachNode),
	)}.EvenInDestroy()
}

// proofInput is what a departure keeps of this. An unproved VM has no mark and new
// hardware, so it may be a stranger's. An unguarded one cannot check itself.
func (r *Rollout) proofInput() tf.Object {
	r.blocks.LateLocal(r.Whole("unguarded"), func() tf.Value {
		unguarded := slices.DeleteFunc(r.vms(), func(vm machine.Machine) bool {
			return !tfblocks.HasConnection(vm.Resource)
		})
		names := tf.List[tf.Text]{}
		for _, vm := range unguarded {
			names = append(names, tf.Text(vm.Name))
		}
		return names
	})
	input := tf.Object{
		"unproved":  r.unlessExisting(r.Exprf(`local.@serials[each.key] == "" && !%s`, r.hasFirstHardware()), "false"),
		"unguarded": r.Exprf("contains(local.@unguarded, each.key)"),
	}
	// Elsewhere an ID may change, as in a migration.
	if listsVMs(r) {
		input["vm"] = r.unlessExisting(r.Exprf("local.@vms[each.key].id"), `""`)
	}
	return input
}

func (r *Rollout) fromImageWithVMID() []spec.Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n spec.Node) bool { return n.Image == nil || n.VMID == 0 })
}

func importsToFixedVMIDs(r *Rollout) bool { return len(r.fromImageWithVMID()) > 0 }

// described tells a new node, whose VMID must be free, from one that is rebuilt.
func (r *Rollout) described() tf.Data {
	return tf.Data{ForEach: tf.Set(node.Names(r.fromImageWithVMID())...), Input: now, Lifecycle: keepInput()}
}

func listsVMs(r *Rollout) bool { return r.vmList != "" }

// noteVMs hands the list of VMs to a controller, since no expression sees the VM
// of a removed node, and its departure can read no data source. It must not wait
// for any VM, or Terraform would run it after that departure.
func (r *Rollout) noteVMs() tf.Data {
	// It would also wait for the deletion of a removed node's host key, unless that comes last.
	tfblocks.AddGuards(r.scope, "vm_list", map[tf.Address]tfblocks.Guard{
		tf.Address(r.Exprf("tls_private_key.@host")): {Lifecycle: tf.Lifecycle{CreateBeforeDestroy: true}},
	})
	first := r.Live(node.Controller)[0]
	to := host{
		address: tf.Text(first.Address).Expr(),
		key:     r.Exprf("trimspace(tls_private_key.@host[%s].public_key_openssh)", tf.Text(first.Name)),
	}
	values := r.Exprf(`local.@context, {hostname = "cluster", run = plantimestamp(), vms = %s}`, r.vmList)
	return tf.Data{
		Triggers:     tf.Text(strings.Join(node.Names(machine.VMs(r.Nodes)), ",")),
		Provisioners: []tf.Provisioner{optional(r.runWith(scripts.NoteVMs, to, values))},
	}
}

// listValues has the departure of a removed node go by that list.
func (r *Rollout) listValues(role node.Role) tf.Expr {
	if !listsVMs(r) {
		return "{}"
	}
	return tf.Exprf(`try({vm = self.input.vm, "list-again" = %s || self.input.unproved ? "" : %s}, {})`,
		r.isDescribed(role), again(r.address(contract.VMList)))
}

// sameAsLastRelease covers the first plan for a state of an earlier release, which
// knew a VM by its hardware. A departure that is new beside an old VM means that this has changed.
func (r *Rollout) sameAsLastRelease() tf.Condition {
	// The first release had neither host keys nor that phase.
	wasDescribed := r.Exprf("!%s || terraform_data.@secrets.input == plantimestamp()",
		tf.IsUnknown(r.Exprf("tls_private_key.@host[name].id")))
	departures := r.Exprf("merge(terraform_data.@leave_controller, terraform_data.@leave_worker)")
	if hasExisting(r) {
		departures = r.Exprf("{for name in keys(local.@vms) : name => %s[name]}", departures)
	}
	r.local("changed_hardware", r.Exprf(`try(%s ? [] : [for name, leave in %s : name if %s && (%s) && `+
		`!local.@new_vms[name] && local.@serials[name] == "" && !contains(%s, name) && `+
		`terraform_data.@first_seen[name].input.at == plantimestamp()], [])`,
		tf.IsUnknown(r.Exprf("one(values(terraform_data.@teardown)).id")), departures,
		tf.IsUnknown(tf.Expr("leave.id")), wasDescribed, tf.Tuple(tf.Texts(r.Operations.DiscardData))))
	return tf.Condition{
		Holds: r.Exprf("length(local.@changed_hardware) == 0"),
		Message: tf.Templatef("The VM of %s has no mark, and not the MAC address or UUID that an earlier release of "+
			"cdk3s knew it by. Nothing was changed. If this state is old, use the newest. "+
			"If the VM is the node's own, "+
			"give it for one apply the value of triggers_replace in the node's k3s_leave resource, "+
			"or rebuild the node. %s",
			r.Exprf(`join(", ", local.@changed_hardware)`),
			tagged(contract.NoProof, tf.Text(r.prefix+r.Name).Expr(), r.Exprf(`join(" ", local.@changed_hardware)`))),
	}.EvenInDestroy()
}
