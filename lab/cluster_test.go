package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
	"github.com/cdk3s/cdk3s/lab/internal/site"
)

const (
	firstVersion = "v1.36.4+k3s1"
	patchVersion = "v1.36.5+k3s1"
	nextVersion  = "v1.37.1+k3s1"
)

// baseDescription has one controller and no worker. Its time-outs suit a
// machine that runs several scenarios at once.
const baseDescription = `
name: k3s
k3s: {version: ` + firstVersion + `}
proxmox: {hosts: [pve1, pve2], templates: {pve1: 9001, pve2: 9002}}
network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1}
ssh: {user: debian, timeoutSeconds: 120}
controllers: {count: 1, firstAddress: 192.0.2.11}
operations: {readyTimeoutSeconds: 120, drainTimeoutSeconds: 60}
`

// mapping is a part of a description.
type mapping = map[string]any

// cluster is a user with one description, in a site of their own.
type cluster struct {
	*site.Site
	t testing.TB
	// provider is bpg or telmate, and tool is terraform or tofu.
	provider, tool string
	description    mapping
	initialized    bool
	// synthesized is the folder and the description of the last synth.
	synthesized [2]string
}

func twoHosts() site.Options {
	return site.Options{Proxmox: pve.Options{Hosts: []pve.Host{{Name: "pve1"}, {Name: "pve2"}}}}
}

// onProviders runs a test on bpg and, where it is at hand, on Telmate.
func onProviders(t *testing.T, test func(t *testing.T, provider string)) {
	t.Run("bpg", func(t *testing.T) { test(t, "bpg") })
	t.Run("telmate", func(t *testing.T) {
		site.NeedTelmate(t)
		test(t, "telmate")
	})
}

func newCluster(t testing.TB, s *site.Site, provider string) *cluster {
	// Fewer garbage collections spare Terraform a fifth of its time.
	c := &cluster{Site: s.WithEnv("GOGC=400"), t: t, provider: provider, tool: "terraform", description: mapping{}}
	c.edit(baseDescription)
	c.edit("proxmox: {provider: %s}", provider)
	return c
}

// step logs what the scenario does next.
func (c *cluster) step(text string) {
	c.t.Helper()
	c.t.Logf("%s %s", time.Now().Format(time.TimeOnly), text)
}

// edit merges YAML into the description. A null removes its key.
func (c *cluster) edit(format string, args ...any) {
	c.t.Helper()
	var change mapping
	c.Check(yaml.Unmarshal(fmt.Appendf(nil, format, args...), &change))
	merge(c.description, change)
}

func merge(into, change mapping) {
	for key, value := range change {
		inner, isMapping := value.(mapping)
		switch {
		case value == nil:
			delete(into, key)
		case isMapping:
			if _, wasMapping := into[key].(mapping); !wasMapping {
				into[key] = mapping{}
			}
			merge(into[key].(mapping), inner)
		default:
			into[key] = value
		}
	}
}

func (c *cluster) name() string { return fmt.Sprint(c.description["name"]) }

func (c *cluster) hostname(node string) string { return c.name() + "-" + node }

// vmAddress is the Terraform address of a node's VM.
func (c *cluster) vmAddress(node string) string {
	if c.provider == "telmate" {
		return "proxmox_vm_qemu." + node
	}
	return "proxmox_virtual_environment_vm." + node
}

func (c *cluster) replace(node string) string { return "-replace=" + c.vmAddress(node) }

func (c *cluster) stackFile() string { return "cdktf.out/stacks/" + c.name() + "/cdk.tf.json" }

func (c *cluster) stateFile() string { return "terraform." + c.name() + ".tfstate" }

func (c *cluster) describe() string {
	c.t.Helper()
	text, err := yaml.Marshal(c.description)
	c.Check(err)
	return string(text)
}

func (c *cluster) writeDescription() {
	c.t.Helper()
	c.Write("cluster.yaml", c.describe())
}

// synth does nothing new for an unchanged description, whatever the files that it names hold.
func (c *cluster) synth() {
	c.t.Helper()
	c.writeDescription()
	if input := [2]string{c.Dir, c.describe()}; input != c.synthesized {
		c.SynthInGo("cluster.yaml")
		c.synthesized = input
	}
	c.initialize()
}

// expectSameSynthByCommand is for a state that is out of the ordinary, as cdk3s synth reads it.
func (c *cluster) expectSameSynthByCommand() {
	c.t.Helper()
	c.synth()
	inGo := c.Read(c.stackFile())
	c.Check(os.Remove(c.Path(c.stackFile())))
	c.Must("cdk3s", "synth")
	c.expect("the command writes the Go program's stack", c.Read(c.stackFile()) == inGo, true)
}

var lockHashes = regexp.MustCompile(`hashes = \[[^\]]*\]`)

func (c *cluster) initialize() {
	c.t.Helper()
	if !c.initialized {
		c.Must(c.command("init")...)
		c.initialized = true
		// With checksums in the lock file, each command first reads all providers through.
		lock := filepath.Join(filepath.Dir(c.stackFile()), ".terraform.lock.hcl")
		c.Write(lock, lockHashes.ReplaceAllString(c.Read(lock), ""))
	}
}

// command gives a call of Terraform or OpenTofu on the synthesized stack.
func (c *cluster) command(subcommand string, args ...string) []string {
	command := []string{c.tool, "-chdir=cdktf.out/stacks/" + c.name(), subcommand, "-no-color"}
	if subcommand == "apply" || subcommand == "destroy" {
		command = append(command, "-auto-approve", "-input=false")
	}
	return append(command, args...)
}

func (c *cluster) output(name string) string {
	c.t.Helper()
	return c.Must(c.command("output", "-raw", name)...).Stdout
}

// apply synthesizes and applies the description, and returns the output.
func (c *cluster) apply(args ...string) string {
	c.t.Helper()
	c.synth()
	output := c.Must(c.command("apply", args...)...).Output
	c.saveKubeconfig()
	return output
}

func (c *cluster) saveKubeconfig() {
	c.t.Helper()
	// Either file may be missing. Reading them is far quicker than a start of Terraform.
	saved, _ := os.ReadFile(c.Path("kubeconfig"))
	state, _ := os.ReadFile(c.Path(c.stateFile()))
	var local struct {
		Outputs struct{ Kubeconfig struct{ Value string } }
	}
	if len(saved) > 0 && json.Unmarshal(state, &local) == nil && local.Outputs.Kubeconfig.Value == string(saved) {
		return
	}
	if kubeconfig := c.Run(c.command("output", "-raw", "kubeconfig")...); kubeconfig.Code == 0 {
		c.Write("kubeconfig", kubeconfig.Stdout)
	}
}

// deploy is the first apply. It leaves an object for expectWhole to find.
func (c *cluster) deploy() string {
	c.t.Helper()
	output := c.apply()
	c.leaveKeepsake()
	return output
}

func (c *cluster) destroy() {
	c.t.Helper()
	c.synth()
	c.Must(c.command("destroy")...)
}

// fails synthesizes, runs a subcommand that must fail, and returns the output.
func (c *cluster) fails(subcommand string, args ...string) string {
	c.t.Helper()
	c.synth()
	result := c.Run(c.command(subcommand, args...)...)
	if result.Code == 0 {
		c.t.Fatalf("%s succeeded:\n%s", subcommand, result.Output)
	}
	return result.Output
}

// expectText looks for each part, wherever Terraform has wrapped its lines.
func (c *cluster) expectText(output string, parts ...string) {
	c.t.Helper()
	unwrapped := strings.Join(strings.Fields(output), " ")
	for _, part := range parts {
		if !strings.Contains(unwrapped, part) {
			c.t.Fatalf("no %q in:\n%s", part, output)
		}
	}
}

// expect compares the printed forms of two values.
func (c *cluster) expect(what string, got, want any) {
	c.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		c.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (c *cluster) expectEmptyPlan() {
	c.t.Helper()
	if plan := c.Run(c.command("plan", "-detailed-exitcode", "-input=false")...); plan.Code != 0 {
		c.t.Fatalf("the plan is not empty:\n%s", plan.Output)
	}
}

// expectVMsUntouched fails if Proxmox did anything to these nodes' VMs.
func (c *cluster) expectVMsUntouched(since time.Time, nodes ...string) {
	c.t.Helper()
	for _, event := range c.Proxmox.Events(since) {
		for _, node := range nodes {
			if event.VM == c.hostname(node) {
				c.t.Fatalf("a VM was touched: %s", event)
			}
		}
	}
}

// on runs a script as root on a node.
func (c *cluster) on(node, script string) string {
	c.t.Helper()
	return c.MustExec(c.hostname(node), script)
}

// succeeds gives a check, for Eventually, that a script succeeds on a node.
func (c *cluster) succeeds(node, script string) func() error {
	return func() error {
		if result := c.Exec(c.hostname(node), script); result.Code != 0 {
			return fmt.Errorf("%s on %s: status %d: %s", script, node, result.Code, result.Output)
		}
		return nil
	}
}
