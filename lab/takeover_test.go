package lab

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
)

// deployRelease applies the stack that a release made of its description.
func (c *cluster) deployRelease(release string) {
	c.t.Helper()
	frozen := func(extension string) []byte {
		text, err := os.ReadFile(filepath.Join("testdata/releases", release, c.provider+extension))
		c.Check(err)
		return text
	}
	c.description = mapping{}
	c.Check(yaml.Unmarshal(frozen(".yaml"), &c.description))
	c.Write(c.stackFile(), string(frozen(".tf.json")))
	c.initialize()
	c.Must(c.command("apply")...)
	c.saveKubeconfig()
	c.leaveKeepsake()
}

func testTakeover(release string) func(*cluster) {
	return func(c *cluster) {
		all := slices.Concat(threeControllers, []string{"app1", "app2", "app3"})
		credentials := func() (sums []string) {
			for _, node := range threeControllers {
				sums = append(sums, c.credentials(node))
			}
			return sums
		}
		c.deployRelease(release)
		c.runPods("app1", "controller2")
		c.on("app1", "echo kept >/srv/data/file")
		since, inState, onNodes, kubeconfig := time.Now(), c.secrets(), credentials(), c.Read("kubeconfig")
		expectUnchanged := func() {
			c.t.Helper()
			// Telmate's disks now take part in replication, which changes their options.
			isOptions := func(e pve.Event) bool {
				return c.provider == "telmate" && e.Kind == pve.Configured && strings.HasPrefix(e.Detail, "scsi0")
			}
			c.expect("what Proxmox did", slices.DeleteFunc(c.Proxmox.Events(since), isOptions), "[]")
			c.expect("restarts", c.restarted(since, all...), "[]")
			now := c.secrets()
			maps.DeleteFunc(now, func(address, _ string) bool { return strings.HasPrefix(address, "tls_private_key.k3s_host") })
			c.expect("the state's tokens and keys are the same", maps.Equal(now, inState), true)
			c.expect("the controllers' token and authorities", credentials(), onNodes)
			c.expect("the kubeconfig is the same", c.Read("kubeconfig") == kubeconfig, true)
			c.expect("the pods", c.pods(), "[app1 controller2]")
			c.expect("the data", c.on("app1", "mountpoint -q /srv/data && cat /srv/data/file"), "kept")
			c.expectApplied([]string{"kube-vip", "addon-greeting"}, threeControllers...)
			c.expectWhole(all...)
		}

		c.step("a refresh and an import work before the state has today's resources")
		c.expectSameSynthByCommand()
		c.Must(c.command("plan", "-refresh-only")...)
		c.Write(filepath.Join(filepath.Dir(c.stackFile()), "mine.tf"), `resource "terraform_data" "mine" {}`)
		c.Must(c.command("import", "terraform_data.mine", "any")...)

		c.step("today's stack takes the cluster over")
		known := c.shownKey("192.0.2.11", "ed25519")
		c.apply()
		expectUnchanged()
		c.expect("the key in people's known_hosts", c.shownKey("192.0.2.11", "ed25519"), known)
		c.expectText(c.Read(c.stateFile()), c.shownKey("192.0.2.11", "ecdsa"))

		c.step("today's steps run on the records of the release")
		c.edit("{controllers: {labels: {rack: r1}}, workers: {app: {labels: {tier: null, rack: r1}}}}")
		c.apply()
		for name, node := range c.nodes() {
			c.expect("the format of the records on "+name, c.on(name, "cat /var/lib/cdk3s/format"), 1)
			c.expect("the rack and the tier of "+name, []string{node.Metadata.Labels["rack"], node.Metadata.Labels["tier"]}, "[r1 ]")
		}
		expectUnchanged()

		c.step("a worker and a controller of the release leave")
		staying := []string{"controller", "controller2", "app1", "app2"}
		c.runPods("app3", "controller3")
		c.edit("{controllers: {count: 2}, workers: {app: {count: 2}}}")
		c.expectText(c.apply(), "evicting pod default/app3", "evicting pod default/controller3", "k3s-controller3: wipe: stopping and wiping k3s")
		c.expect("the VMs", len(c.Proxmox.VMs()), len(staying))
		c.expect("restarts", c.restarted(since, staying...), "[]")
		c.expectWhole(staying...)
	}
}
