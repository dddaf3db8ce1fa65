package rollout

import (
	"maps"
	"slices"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// leave is destroyed before a node's VM is, and then takes the node out of the
// cluster. It is there even for a role without nodes: a destroy provisioner runs
// only while its block is in the configuration.
func leave(role node.Role) func(*Rollout) tf.Data {
	return func(r *Rollout) tf.Data {
		input := r.storedNode()
		input["host_keys"] = r.Exprf("merge(local.@controller_keys, {(%s) = %s})",
			r.eachAddress(), r.knownKey(eachNode))
		input["data"] = r.Exprf("try(local.@data_disks[each.key], null)")
		input["skipped"] = tf.Exprf("contains(%s, each.key)", r.skippedNames())
		if marksVMs(r) {
			maps.Copy(input, r.proofInput())
		}
		if role == node.Worker && hasExisting(r) {
			input["existing"] = r.Exprf("try(local.@existing[each.key], null)")
		}
		body := tf.Data{ForEach: tf.Set(node.Names(r.With(role))...), Input: input, Triggers: r.eachMachine()}
		if r.Operations.Abandon {
			body.Provisioners = r.refuseDataDisks(role)
		} else {
			body.Provisioners = tf.OnDestroy(r.departure(role)...)
		}
		return body
	}
}

func (r *Rollout) departure(role node.Role) []tf.Provisioner {
	hosts := r.deputies()
	via := tf.Exprf("%s[0]", hosts)

	known := r.Standalone(role)
	known["queue"], known["prepare-again"] = "leave", string(r.prepareAgain())
	var fields []tf.Expr
	for _, name := range slices.Sorted(maps.Keys(known)) {
		fields = append(fields, tf.Exprf("%s = %s", tf.Text(name), tf.Text(known[name])))
	}
	values := tf.Exprf(
		`{%s, node = each.key, hostname = self.input.hostname, cluster = self.input.cluster, run = plantimestamp(), `+
			`"earlier-controllers" = join(" ", self.input.controllers), stays = join(" ", %s), via = %s}`,
		tf.Commas(fields), r.othersStaying(), via,
	)
	described := tf.Exprf(`%s, %s, %s, {described = %s}`, values, r.consentValues(role), r.listValues(role),
		flag(r.isDescribed(role)))

	own, last := storedHost("self.input.address"), values
	if role == node.Worker {
		own.user = tf.Exprf("try(self.input.existing.user, %s)", r.loginValue("user"))
		described = tf.Exprf(`%s, {existing = %s, "changes-kind" = %s}`, r.withRejoins(described),
			flag(wasExisting), flag(r.changesKind()))
		last = tf.Exprf(`%s, {existing = %s, machine = self.triggers_replace, address = self.input.address, `+
			`"host-public-key" = %s, "discards-data" = %s}`,
			values, flag(wasExisting), own.key, flag(isAmong(r.Operations.DiscardData)))
	}

	var steps []tf.Provisioner
	if r.hasSecondController() {
		steps = append(steps,
			optional(r.runAlone(scripts.Watch, storedHost(tf.Exprf("element(%s, 1)", hosts)), values)))
	}
	return append(steps,
		optional(r.runAlone(scripts.ListData, own, r.dataValues(role, values))),
		r.runAlone(scripts.Leave, storedHost(via), described),
		optional(r.runAlone(scripts.Wipe, own, last)),
		r.runAlone(scripts.Forget, storedHost(via), last),
	)
}

// isDescribed tells a rebuild or a destroy from the removal of the node each.key.
func (r *Rollout) isDescribed(role node.Role) tf.Expr { return isAmong(node.Names(r.With(role))) }

func isAmong(names []string) tf.Expr {
	return tf.Exprf("contains(%s, each.key)", tf.Tuple(tf.Texts(names)))
}

// flag gives a condition as the scripts read a switch.
func flag(condition tf.Operand) tf.Expr { return tf.Exprf(`(%s ? "true" : "")`, condition) }

func (r *Rollout) hasSecondController() bool { return len(r.Live(node.Controller)) > 1 }

// previousApply is what a destroy provisioner must know of the previous apply.
func (r *Rollout) previousApply() tf.Object {
	keys := tf.Map[tf.Expr]{}
	for _, controller := range r.With(node.Controller) {
		keys[controller.Address] = r.knownKey(tf.Text(controller.Name))
	}
	r.local("controller_keys", keys)
	return tf.Object{
		"cluster": r.Exprf("local.@context.cluster"), "controllers": tf.Texts(node.Addresses(r.With(node.Controller))),
		"host_keys": r.Exprf("local.@controller_keys"),
	}
}

// storedNode is previousApply for a provisioner about the node each.key.
func (r *Rollout) storedNode() tf.Object {
	input := r.previousApply()
	input["hostname"], input["address"] = r.Exprf("local.@nodes[each.key].hostname"), r.eachAddress()
	return input
}

// knownKey is empty for a VM that has been skipped since before its first contact,
// and in a refresh or an import, which may find no contact at all.
func (r *Rollout) knownKey(name tf.Operand) tf.Expr {
	return r.Exprf(`try(local.@first_contacts[%s] == local.@contacts[%[1]s].id ? %s : "", "")`,
		name, r.hostKey(name))
}

// deputies gives the addresses of the controllers that can speak for a node, the best first. With no
// other controller, a step runs all the same: to refuse, or to find the teardown's mark.
func (r *Rollout) deputies() tf.Expr {
	return tf.Exprf("concat(%s, %s, self.input.controllers)", r.othersStaying(), r.staying(""))
}

// deputyOf is the first of those, unless this apply adds it.
func (r *Rollout) deputyOf(n spec.Node) spec.Node {
	live := r.Live(node.Controller)
	if live[0].Name == n.Name && len(live) > 1 {
		return live[1]
	}
	return live[0]
}

func (r *Rollout) othersStaying() tf.Expr { return r.staying(" && address != self.input.address") }

// staying gives the addresses of the live controllers that the previous apply
// had too, and that meet a further condition.
func (r *Rollout) staying(condition tf.Expr) tf.Expr {
	live := tf.Tuple(tf.Texts(node.Addresses(r.Live(node.Controller))))
	return tf.Exprf("[for address in self.input.controllers : address if contains(%s, address)%s]", live, condition)
}
