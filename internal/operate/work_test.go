package operate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/testing/fakepve"
)

// marked gives a list of all Nodes, with an annotation of ours on some.
func marked(annotation, text string, names ...string) string {
	var items []string
	for _, name := range []string{"controller", "controller2", "controller3", "app1", "app2"} {
		key := map[bool]string{true: "cdk3s.io/" + annotation, false: "other"}[slices.Contains(names, name)]
		items = append(items, fmt.Sprintf(`{"kind": "Node", "metadata": {"name": "k3s-%s", "annotations": {%q: %q}}}`, name, key, text))
	}
	return `{"items": [` + strings.Join(items, ",") + `]}`
}

func onPVE2(vmids ...int) func(*fakepve.Cluster) {
	return func(c *fakepve.Cluster) {
		for _, vmid := range vmids {
			c.VMs[vmid].Host = "pve2"
		}
	}
}

func about(step, name string) string {
	return step + strings.TrimPrefix(whole(name, 0, controller)[0], "hold")
}

func TestRestartOfAGroup(t *testing.T) {
	workers := slices.Concat(whole("app1", app1, controller), whole("app2", app2, controller))
	for _, r := range []restart{
		{name: "a pool", args: list{"--pool", "app"}, did: workers, says: "Nodes restarted: 2."},
		{name: "a dry run", args: list{"--all", "--dry-run"}, withTurns: true, nodes: marked("", ""), says: "Would restart controller3.\nWould restart app1."},
		{name: "an unknown pool", args: list{"--pool", "ap"}, status: 1, says: "did you mean app?"},
		{name: "a host that is down", args: list{"--host", "down"}, status: 1, says: `no host "down" is online`},
		{name: "a host with no node", args: list{"--host", "pve2"}, says: "Nodes restarted: 0."},
		{name: "not with the Nodes unread", args: list{"--pool", "app"}, nodes: "error", status: 1, says: "gave no list of the Nodes; run this again"},
		{name: "a node that a killed run has drained", nodes: marked("held", "true", "app1"), did: workers[2:3], says: "Nodes restarted: 1."},
		{name: "no node in maintenance", args: list{"--pool", "app"}, nodes: marked("maintenance", "pve2", "app2"), did: workers[:3], says: "Nodes restarted: 1."},
		{
			name: "in a turn", args: list{"app1"}, withTurns: true, says: "Nodes restarted: 1.",
			did: slices.Concat(list{about("take-turn", "app1")}, workers[:3], list{about("end-turn", "app1")}),
		},
		{
			name: "a drained node too, since another run may be at it", nodes: marked("held", "true", "app1"), withTurns: true, says: "Nodes restarted: 1.",
			did: list{about("take-turn", "app1"), workers[2], about("end-turn", "app1")},
		},
		{name: "not without it", args: list{"app1"}, withTurns: true, failing: about("take-turn", "app1"), did: list{about("take-turn", "app1")}, status: 1},
	} {
		t.Run(r.name, r.run)
	}
}

func TestARestartGoesOnWhereItStopped(t *testing.T) {
	first, second := whole("app1", app1, controller), whole("app2", app2, controller)
	for _, args := range []list{{"--pool", "app"}, {"app1", "app2"}} {
		var due string
		cutOff := restart{
			args: args, nodes: marked("", ""), due: &due, failing: second[0], did: append(first[:3:3], second[0]),
			status: 1, says: "run cdk3s restart " + strings.Join(args, " "),
		}
		t.Run("cut off", cutOff.run)
		left := marked("due", due, "app2")
		for _, r := range []restart{
			{name: "the same command", args: args, did: second, says: "takes only the nodes that it did not finish"},
			{name: "another choice", args: list{"--pool", "app", "app1"}, did: slices.Concat(first, second), says: "Nodes restarted: 2."},
			{
				name: "a finished node that has stopped since", args: args, change: func(c *fakepve.Cluster) { c.VMs[app1].Running = false },
				did: slices.Concat(list{startApp1, first[2]}, second), says: "Nodes restarted: 2.",
			},
		} {
			r.nodes = left
			t.Run(r.name, r.run)
		}
	}
}

func TestPatch(t *testing.T) {
	patch := func(name string, address int) string {
		return fmt.Sprintf("patch worker %s as k3s-%[1]s on 192.0.2.%d:22", name, address)
	}
	for _, r := range []restart{
		{name: "not unasked", status: 1, says: "packages of app1, app2, and drains and restarts those that need it.\ncdk3s: nothing was changed, since there is no terminal"},
		{name: "a dry run", args: list{"--dry-run"}, says: "Would patch app2"},
		{name: "restarts only what needs it", args: list{"--yes"}, did: slices.Concat(list{patch("app1", 20), patch("app2", 21)}, whole("app2", app2, controller)), says: "Nodes patched: 2; restarted: 1."},
		{name: "stops at a failure", args: list{"--yes"}, failing: patch("app1", 20), did: list{patch("app1", 20)}, status: 1, says: "the script's own words"},
		{name: "not beside a stopped node", change: func(c *fakepve.Cluster) { c.VMs[app2].Running = false }, status: 1, says: "is stopped"},
	} {
		r.command, r.args = "patch", append(r.args, "--pool", "app")
		t.Run(r.name, r.run)
	}
}

func TestMaintenance(t *testing.T) {
	const vms = "/nodes/pve2/qemu/"
	for _, r := range []restart{
		{
			name: "workers stop first", args: list{"pve2", "--yes"}, change: onPVE2(controller2, app1), says: "Stopped on pve2: controller2, app1.",
			did: list{about("hold", "app1"), vms + "120/status/shutdown", about("hold", "controller2"), vms + "111/status/shutdown"},
		},
		{name: "not unasked", args: list{"pve2"}, change: onPVE2(app1), status: 1, says: "add --yes"},
		{name: "nor its end", args: list{"pve2", "--end"}, nodes: marked("maintenance", "pve2", "app1"), status: 1, says: "add --yes"},
		{name: "not the quorum", args: list{"pve2"}, change: onPVE2(controller, controller2), status: 1, says: "1 of the 3 controllers would be up"},
		{name: "nor beside a skipped controller", skip: "controller3", args: list{"pve2"}, change: onPVE2(controller2), status: 1, says: "lose its quorum"},
		{
			name: "its end", args: list{"pve2", "--end", "--yes"}, nodes: marked("maintenance", "pve2", "app1"), says: "Brought back on pve2: app1.",
			change: func(c *fakepve.Cluster) { onPVE2(app1, app2)(c); c.VMs[app1].Running = false },
			did:    list{vms + "120/status/start", about("resume", "app1")},
		},
	} {
		r.command = "maintenance"
		t.Run(r.name, r.run)
	}
}
