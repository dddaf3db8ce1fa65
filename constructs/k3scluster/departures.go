package k3scluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// teardownKey is the only text of ours in Terraform's error for a host that
// does not answer.
const teardownKey = "if no controller answers, set operations.abandon: true"

// addDepartures adds the resources that are destroyed before a VM is, and that
// take its node out of the cluster. Terraform destroys them in reverse: the
// teardown, then the workers' and then the controllers' departures, so that no
// worker leaves through a controller that is on its way out.
//
// Both are always emitted: a destroy provisioner runs only while its block is
// in the configuration.
func (g *graph) addDepartures() {
	g.addLeave("leave_controller", controller, g.controllers(), g.group.Needs)
	g.addLeave("leave_worker", worker, g.workers(), g.resources("leave_controller"))

	body := data{ForEach: each(teardownKey), DependsOn: g.resources("leave_controller", "leave_worker"), Input: g.clusterMemory()}
	if !g.Operations.Abandon {
		// Every node leaves through the first controller, and that one through the second.
		context := `{cluster = self.input.cluster, hostname = "cluster"}`
		hosts := g.expr("concat(%s, self.input.controllers)", g.staying(""))
		body.Provisioners = onDestroy(g.runAlone(scripts.Teardown, hosts+"[0]", context))
		if g.hasSecondController() {
			body.Provisioners = append(body.Provisioners, onDestroy(g.runAlone(scripts.Teardown, "element("+hosts+", 1)", context))...)
		}
	}
	g.addLoggingIn("teardown", body)
}

func (g *graph) hasSecondController() bool { return len(g.live(g.controllers())) > 1 }

// clusterMemory is what a destroy provisioner must know of the previous apply.
func (g *graph) clusterMemory() map[string]any {
	return map[string]any{"cluster": g.ref("local.@context.cluster"), "controllers": addresses(g.controllers())}
}

// staying gives the expression for the addresses of the live controllers that
// the previous apply had too, and that meet a further condition.
func (g *graph) staying(condition string) string {
	return g.expr("[for address in self.input.controllers : address if contains(%s, address)%s]",
		list(addresses(g.live(g.controllers()))), condition)
}

func (g *graph) addLeave(name string, role role, nodes []spec.Node, after []string) {
	input := g.clusterMemory()
	input["hostname"] = g.ref("local.@nodes[each.key].hostname")
	input["address"] = g.ref("local.@nodes[each.key].address")
	body := data{ForEach: each(names(nodes)...), DependsOn: after, Input: input, Triggers: g.ref("local.@machines[each.key]")}
	if !g.Operations.Abandon {
		body.Provisioners = onDestroy(g.leave(role)...)
	}
	g.addLoggingIn(name, body)
}

func (g *graph) leave(role role) []provisioner {
	others := g.staying(" && address != self.input.address")
	// With no other controller, the step runs all the same: to refuse, or to
	// find the teardown's mark.
	hosts := g.expr("concat(%s, %s, self.input.controllers)", others, g.staying(""))
	via := hosts + "[0]"

	shared := g.pace()
	maps.Copy(shared, role.values())
	shared["queue"] = "leave"
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		fields = append(fields, tf.Quote(name)+" = "+tf.Quote(shared[name]))
	}
	context := g.expr(`{%s, node = each.key, hostname = self.input.hostname, cluster = self.input.cluster, run = plantimestamp(), `+
		`"earlier-controllers" = join(" ", self.input.controllers), stays = join(" ", %s), via = %s}`, strings.Join(fields, ", "), others, via)

	var steps []provisioner
	if g.hasSecondController() {
		steps = append(steps, g.runAlone(scripts.Watch, "element("+hosts+", 1)", context).briefly())
	}
	return append(steps,
		g.runAlone(scripts.Leave, via, context),
		g.runAlone(scripts.Wipe, "self.input.address", context).briefly(),
		g.runAlone(scripts.Forget, via, context),
	)
}
