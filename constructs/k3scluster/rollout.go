package k3scluster

import (
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// at gives the expressions for a node's address and its name.
func at(node spec.Node) (host, name string) {
	return strconv.Quote(node.Address), strconv.Quote(node.Name)
}

// nodeTriggers makes a node's instance run again when anything about the node
// changes. The scripts restart k3s only for its version and its settings.
func (g *graph) nodeTriggers(role role) values {
	return values{
		"machine":  g.ref("local.@machines[each.key]"),
		"version":  g.K3s.Version,
		"settings": g.ref("local.@settings[each.key]"),
		"other":    "${" + digest(g.expr("[local.@nodes[each.key], local.@uploads.%s]", role)) + "}",
	}
}

// nodeUpload gives the expression for all that the node each.key is sent.
func (g *graph) nodeUpload(role role) string {
	// The node password is k3s's proof that a name is not stolen.
	return g.expr(`merge(local.@uploads.%s, local.@files[each.key], {password = sha256("${local.@tokens.server}:${each.key}")})`, role)
}

// addControllers prepares all controllers side by side, starts the cluster if
// there is none, and then takes the controllers one at a time.
func (g *graph) addControllers() {
	live := g.live(g.controllers())
	g.addPrepare(live)

	host, first := at(live[0])
	g.local("bootstrap", g.bootstrapUpload())
	g.addLoggingIn("bootstrap", data{
		DependsOn:    g.resources("prepare"),
		Triggers:     values{"restore": tf.Escape(g.Backups.Restore)},
		Provisioners: []provisioner{g.upload(host, g.expr("local.@bootstrap")), g.run(scripts.Bootstrap, host, first)},
	})

	machines := g.expr(`{machines = join("\n", [for name in %s : "${local.@nodes[name].hostname} ${local.@nodes[name].address} ${local.@machines[name]}"])}`, list(names(live)))
	var steps []provisioner
	pass := func(step scripts.Step, nodes []spec.Node, more ...string) {
		for _, node := range nodes {
			host, name := at(node)
			steps = append(steps, g.run(step, host, name, more...))
		}
	}
	if len(live) > 1 || g.Adopted != nil {
		pass(scripts.MakeRoom, live[:min(2, len(live))], machines)
	}
	pass(scripts.Join, live)
	pass(scripts.Change, live)
	if g.Network.VIP != "" {
		pass(scripts.AwaitVIP, live[:1])
	}
	g.addLoggingIn("controllers", data{
		Triggers: values{
			"bootstrap": g.ref("terraform_data.@bootstrap.id"),
			"prepared":  g.ref("{for name, prepared in terraform_data.@prepare : name => prepared.id}"),
		},
		Provisioners: steps,
	})
}

func (g *graph) addPrepare(live []spec.Node) {
	own := g.expr("local.@nodes[each.key].address")
	var steps []provisioner
	if len(live) > 1 {
		other := g.expr("[for address in %s : address if address != %s][0]", list(addresses(live[:2])), own)
		steps = append(steps, g.run(scripts.Watch, other, "each.key").briefly())
	}
	triggers := g.nodeTriggers(controller)
	// A new teardown means that a destroy has left its mark, which this clears.
	triggers["teardown"] = g.ref("one(values(terraform_data.@teardown)).id")
	g.addLoggingIn("prepare", data{
		ForEach: each(names(live)...), Triggers: triggers,
		Provisioners: append(steps, g.upload(own, g.nodeUpload(controller)), g.run(scripts.Prepare, own, "each.key")),
	})
}

func (g *graph) bootstrapUpload() values {
	upload := g.tlsFiles()
	upload["restore"] = tf.Escape(g.Backups.Restore)
	if g.Backups.Restore != "" {
		upload["workers"] = strings.Join(column(g.workers(), func(n spec.Node) string { return n.Hostname }), "\n")
	}
	return upload
}

// addWorkers installs new workers side by side. Those that must restart take
// turns through the cluster.
//
// A worker's own steps may fail: the last step, on a controller, then ends the
// rollout and says what gets past it, which Terraform's own error would not.
func (g *graph) addWorkers() {
	controllers := g.live(g.controllers())
	via, _ := at(controllers[0])
	own := g.expr("local.@nodes[each.key].address")
	const turn = `{queue = "change", attempt = self.id}`

	var steps []provisioner
	if len(controllers) > 1 {
		second, _ := at(controllers[1])
		steps = append(steps, g.run(scripts.Watch, second, "each.key").briefly())
	}
	triggers := g.nodeTriggers(worker)
	triggers["bootstrap"] = g.ref("terraform_data.@bootstrap.id")
	g.addLoggingIn("worker", data{
		ForEach: each(names(g.live(g.workers()))...), DependsOn: g.resources("history"), Triggers: triggers,
		Provisioners: append(steps,
			g.run(scripts.Admit, via, "each.key", turn),
			g.upload(own, g.nodeUpload(worker)).mayFail(),
			g.run(scripts.Install, own, "each.key", turn, `{"runs-on" = "worker"}`).briefly(),
			g.run(scripts.Confirm, via, "each.key", turn),
		),
	})
}

// addReady adds what DependsOn and the credentials wait for, and the scripts
// of all steps so far.
func (g *graph) addReady() cdktf.TerraformResource {
	g.local("scripts", g.scripts)
	return g.addDependable("ready", data{DependsOn: g.resources("history", "worker")})
}
