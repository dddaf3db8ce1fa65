package operate_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cdk3s/cdk3s/internal/cli"
	"github.com/cdk3s/cdk3s/internal/testing/fakepve"
	"github.com/cdk3s/cdk3s/internal/testing/fakessh"
)

// The bastion is the fake, which plays the nodes too, so nothing dials them.
const description = `name: k3s
k3s: {version: v1.36.4+k3s1}
network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1, vip: 192.0.2.9}
controllers: {count: 3, firstAddress: 192.0.2.10}
workers: {app: {count: 2, firstAddress: 192.0.2.20}}
proxmox: {hosts: [pve], template: 9000}
ssh: {privateKeyFile: %q, bastion: {host: 127.0.0.1, port: %d}}
operations: {readyTimeoutSeconds: %d, skip: [%s]}
`

const controller, controller2, app1, app2 = 110, 111, 120, 121

const startApp1 = "/nodes/pve/qemu/120/status/start"

type list = []string

// restart is one run of the command on a healthy cluster with these changes.
type restart struct {
	name, skip string
	// command is restart unless it is set.
	command string
	args    list
	pending []int
	change  func(*fakepve.Cluster)
	// timeoutSeconds is operations.readyTimeoutSeconds.
	timeoutSeconds int
	// failing is the step that fails, as did has it.
	failing string
	// nodes is the API's list, and withTurns adds the turns and the marks to did.
	nodes     string
	withTurns bool
	// duringSteps runs with each step, and stdout takes the results in place of says.
	duringSteps func()
	stdout      io.Writer
	// due receives the mark that the run leaves on its Nodes.
	due *string
	// did lists the steps and the reboots, in order.
	did    list
	status int
	says   string
}

func (r restart) cluster() *fakepve.Cluster {
	cluster := fakepve.New()
	for vmid, name := range map[int]string{controller: "controller", controller2: "controller2", 112: "controller3", app1: "app1", app2: "app2"} {
		cluster.VMs[vmid] = fakepve.Node("pve", "k3s-"+name, fmt.Sprint("192.0.2.", vmid-100))
	}
	for _, vmid := range r.pending {
		cluster.VMs[vmid].Pending = fakepve.Config{"cores": "4"}
	}
	if r.change != nil {
		r.change(cluster)
	}
	return cluster
}

// value reads one of a script's values.
func value(script, name string) string {
	match := regexp.MustCompile(`(?m)(?:^|')` + name + ` ([\w+/=]+)'?$`).FindStringSubmatch(script)
	if match == nil {
		return ""
	}
	text, _ := base64.StdEncoding.DecodeString(match[1])
	return string(text)
}

// diary puts the steps in order with the writes to Proxmox.
type diary struct {
	mu      sync.Mutex
	proxmox *fakepve.Server
	writes  int
	entries list
}

func (d *diary) add(entries ...string) list {
	d.mu.Lock()
	defer d.mu.Unlock()
	writes := d.proxmox.Writes()
	d.entries, d.writes = slices.Concat(d.entries, writes[d.writes:], entries), len(writes)
	return d.entries
}

func (r restart) run(t *testing.T) {
	diary := diary{proxmox: fakepve.Serve(t, r.cluster())}
	nodes := fakessh.Serve(t, fakessh.Hosts{Run: func(command fakessh.Command) (string, int) {
		script := command.Stdin
		switch value(script, "step") {
		case "": // A journal.
			return "k3s is up\n", 0
		case "inspect":
			return "serving true\n", 0
		case "survey":
			return "---\n" + cmp.Or(r.nodes, `{"items": []}`), 0
		case "take-turn", "end-turn", "mark":
			if due := value(script, "due"); due != "" && r.due != nil {
				*r.due = due
			}
			if !r.withTurns {
				return "", 0
			}
		}
		step := fmt.Sprintf("%s %s %s as %s on %s", value(script, "step"), value(script, "role"), value(script, "node"), value(script, "hostname"), command.Address)
		if r.duringSteps != nil {
			r.duringSteps()
		}
		if diary.add(step); step == r.failing {
			return "the script's own words\n", 1
		}
		if value(script, "step") == "patch" && value(script, "node") == "app2" {
			return "k3s-app2: patch: needs a restart\n", 0
		}
		return "", 0
	}})
	t.Chdir(t.TempDir())
	if err := os.WriteFile("cluster.yaml", fmt.Appendf(nil, description, nodes.KeyFile, nodes.Port, cmp.Or(r.timeoutSeconds, 300), r.skip), 0o600); err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	status := cli.Run(append(list{cmp.Or(r.command, "restart")}, r.args...), nil, cmp.Or[io.Writer](r.stdout, &output), &output)
	if status != r.status || !strings.Contains(output.String(), r.says) {
		t.Errorf("got exit status %d and:\n%s\nwant %d and %q", status, &output, r.status, r.says)
	}
	if did := diary.add(); !slices.Equal(did, r.did) {
		t.Errorf("it did:\n%s\nwant:\n%s", strings.Join(did, "\n"), strings.Join(r.did, "\n"))
	}
}

// whole is all that one node's restart does, through the controller with the VMID via.
func whole(name string, vmid, via int) list {
	role := "controller"
	if strings.HasPrefix(name, "app") {
		role = "worker"
	}
	about := fmt.Sprintf("%s %s as k3s-%[2]s on 192.0.2.%d:22", role, name, via-100)
	return list{"hold " + about, fmt.Sprintf("/nodes/pve/qemu/%d/status/reboot", vmid), "resume " + about}
}

func TestRestartChooses(t *testing.T) {
	for _, r := range []restart{
		{name: "nothing pending", says: "Nodes restarted: 0."},
		{
			name: "those with changes, controllers first", pending: []int{app2, controller2}, says: "Nodes restarted: 2.",
			did: slices.Concat(whole("controller2", controller2, controller2), whole("app2", app2, controller)),
		},
		{
			name: "a pending deletion", change: func(c *fakepve.Cluster) { c.VMs[app1].Pending = fakepve.Config{"net0": ""} },
			did: whole("app1", app1, controller), says: "k3s-app1: restarting the VM\nNodes restarted: 1.",
		},
		{name: "only the named, and once", args: list{"app1", "app1"}, pending: []int{app2}, did: whole("app1", app1, controller), says: "Nodes restarted: 1."},
		{name: "no skipped one, nor through it", skip: "controller", pending: []int{controller, app1}, did: whole("app1", app1, controller2), says: "Nodes restarted: 1."},
		{name: "a skipped one by name", skip: "app1", args: list{"app1"}, did: whole("app1", app1, controller), says: "Nodes restarted: 1."},
		{name: "beside a skipped one on a dead host", skip: "app2", change: func(c *fakepve.Cluster) { c.VMs[app2].Host = "down" }, says: "Nodes restarted: 0."},
	} {
		t.Run(r.name, r.run)
	}
}

func replying(path string, status int, body string) func(*fakepve.Cluster) {
	return func(c *fakepve.Cluster) { c.Replies[path] = fakepve.Reply{Status: status, Body: body} }
}

func TestRestartRefusesBeforeItTouchesANode(t *testing.T) {
	const unreadable = "app2: GET /nodes/pve/qemu/121/pending"
	for _, r := range []restart{
		{name: "an unknown node", args: list{"app1", "app22"}, says: `there is no node "app22"; did you mean app2?`},
		{name: "no VM", change: func(c *fakepve.Cluster) { delete(c.VMs, app2) }, says: "no VM named k3s-app2 is at 192.0.2.21"},
		{name: "a namesake", change: func(c *fakepve.Cluster) { c.VMs[app2].Config["ipconfig0"] = "ip=192.0.2.211/24" }, says: "no VM named k3s-app2"},
		{name: "a dead host", change: func(c *fakepve.Cluster) { c.VMs[app2].Host = "down" }, says: "no VM named k3s-app2 is at 192.0.2.21 on a host that is up"},
		{
			name: "twins", change: func(c *fakepve.Cluster) { c.VMs[130] = fakepve.Node("pve2", "k3s-app2", "192.0.2.21") },
			says: "app2 has twins: VM 121 on pve (running), VM 130 on pve2 (running)",
		},
		{
			name: "a stopped VM with changes that was not named",
			change: func(c *fakepve.Cluster) {
				c.VMs[app2].Running, c.VMs[app2].Pending = false, fakepve.Config{"cores": "4"}
			},
			says: "app2: VM 121 on pve is stopped; start it with: cdk3s restart app2",
		},
		{name: "no list of VMs", change: replying("/cluster/resources", 0, `{"data":null}`), says: "GET /cluster/resources"},
		{name: "null for what is pending", change: replying("/121/pending", 0, `{"data":null}`), says: unreadable},
		{name: "a null setting", change: replying("/121/pending", 0, `{"data":[null]}`), says: unreadable},
		{name: "no setting", change: replying("/121/pending", 0, `{"data":[]}`), says: unreadable},
		{name: "a failure", change: replying("/121/pending", 500, `{"data":null}`), says: unreadable},
		{name: "no status", change: replying("/121/status/current", 0, `{"data":{}}`), says: "app2: GET /nodes/pve/qemu/121/status/current"},
		{name: "no Proxmox", change: replying("/version", 502, ""), says: "cannot reach Proxmox"},
	} {
		r.pending, r.status = []int{app1}, 1
		t.Run(r.name, r.run)
	}
}

func TestRestartStopsAtTheFirstFailure(t *testing.T) {
	steps := whole("app1", app1, controller)
	task := func(body string) func(*fakepve.Cluster) { return replying(":/status", 0, `{"data":`+body+`}`) }
	for _, r := range []restart{
		{
			name: "the drain", failing: steps[0], did: steps[:1],
			says: "the script's own words\ncdk3s: app1: the step on controller ended without saying why; once that is fixed, run cdk3s restart app1",
		},
		{name: "the wait for Ready", failing: steps[2], did: steps, says: "app1: the step on controller ended"},
		{
			name: "no privilege", change: func(c *fakepve.Cluster) { c.Privileges["/vms/120"] = list{"VM.Audit"} }, did: steps[:2],
			says: "Permission check failed (/vms/120, VM.PowerMgmt)",
		},
		{name: "no task", change: replying("/reboot", 0, `{"data":null}`), did: steps[:2], says: `Proxmox gave the task ""`},
		{name: "a task's ID cut short", change: replying("/reboot", 0, `{"data":"UPID:pve:1:2:3:qmreboot:120"}`), did: steps[:2], says: "no such task"},
		{
			name: "a guest that stays up", change: func(c *fakepve.Cluster) { c.VMs[app1].TaskExit = "VM quit/powerdown failed - got timeout" }, did: steps[:2],
			says: "the VM did not restart: VM quit/powerdown failed - got timeout;",
		},
		{
			name: "a task that never ends", change: func(c *fakepve.Cluster) { c.VMs[app1].TaskPolls = 1000 }, timeoutSeconds: 1, did: steps[:2],
			says: "its task still runs after 2 s",
		},
		{
			name: "a start that fails", change: func(c *fakepve.Cluster) { c.VMs[app1].StartExit = "MAX 4 vcpus allowed per VM on this node" },
			timeoutSeconds: 1, did: append(steps[:2:2], startApp1), says: "the VM did not restart: MAX 4 vcpus allowed per VM on this node; once that is fixed",
		},
		{name: "a task that is null", change: task(`null`), did: steps[:2], says: "the VM did not restart: GET /nodes/pve/tasks/"},
		{name: "a task without an outcome", change: task(`{"status":"stopped","starttime":null}`), did: steps[:2], says: "its task is stopped, with no outcome"},
	} {
		r.pending, r.status = []int{app1, app2}, 1
		t.Run(r.name, r.run)
	}
}

func TestRestartWaitsForTheTaskAndTakesWarnings(t *testing.T) {
	restart{
		pending: []int{app1}, change: func(c *fakepve.Cluster) { c.VMs[app1].TaskPolls, c.VMs[app1].TaskExit = 1, "WARNINGS: 1" },
		did: whole("app1", app1, controller), says: "Nodes restarted: 1.",
	}.run(t)
}

func TestRestartStartsAStoppedVM(t *testing.T) {
	steps := whole("app1", app1, controller)
	for _, r := range []restart{
		{
			name: "that is named, before all others", args: list{"controller2", "app1"}, change: func(c *fakepve.Cluster) { c.VMs[app1].Running = false },
			did: slices.Concat(list{startApp1, steps[2]}, whole("controller2", controller2, controller2)), says: "Nodes restarted: 2.",
		},
		{
			name: "with the others that are off", args: list{"app1", "controller"}, change: func(c *fakepve.Cluster) { c.VMs[app1].Running, c.VMs[controller].Running = false, false },
			did: list{"/nodes/pve/qemu/110/status/start", startApp1, whole("controller", controller, controller)[2], steps[2]}, says: "Nodes restarted: 2.",
		},
		{
			name: "only if it is named", pending: []int{app1}, change: func(c *fakepve.Cluster) { c.VMs[app2].Running = false },
			did: steps, says: "warning: app2: VM 121 on pve is stopped; start it with: cdk3s restart app2",
		},
		{
			name: "that Proxmox leaves off", pending: []int{app1}, change: func(c *fakepve.Cluster) { c.VMs[app1].StaysOff = true }, timeoutSeconds: 1,
			did: list{steps[0], steps[1], startApp1, steps[2]}, says: "Nodes restarted: 1.",
		},
		{
			name: "or says that it stays off", args: list{"app1"}, timeoutSeconds: 1,
			change: func(c *fakepve.Cluster) {
				c.VMs[app1].Running, c.Replies[":/status"] = false, fakepve.Reply{Body: `{"data":{"status":"stopped","exitstatus":"OK"}}`}
			},
			did: list{startApp1}, status: 1, says: "the VM did not start: it is still stopped after 1 s",
		},
	} {
		t.Run(r.name, r.run)
	}
}
