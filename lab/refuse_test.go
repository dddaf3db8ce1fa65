package lab

import (
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// trying makes an edit for as long as a check runs.
func (c *cluster) trying(edit string, check func()) {
	c.t.Helper()
	before, err := yaml.Marshal(c.description)
	c.Check(err)
	c.edit("%s", edit)
	check()
	c.description = mapping{}
	c.edit("%s", before)
}

func (c *cluster) expectRefusedPlan(edit string, parts ...string) {
	c.t.Helper()
	c.trying(edit, func() { c.expectText(c.fails("plan"), parts...) })
}

func TestUnsafeEdit(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.edit("workers: {app: {count: 1, firstAddress: 192.0.2.20, firstVMID: 120, dataDisks: [{sizeGiB: 1}]}}")
		c.deploy()
		since := time.Now()

		c.step("pinned values")
		c.expectRefusedPlan("{k3s: {clusterCIDR: 10.50.0.0/16, serviceCIDR: 10.51.0.0/16, secretsEncryption: false}, ssh: {user: admin}}",
			"k3s.clusterCIDR cannot change from 10.42.0.0/16 to 10.50.0.0/16", "k3s.serviceCIDR cannot change", "k3s.secretsEncryption cannot change",
			"ssh.user cannot change from debian to admin", "build a second cluster")
		c.expectRefusedPlan("workers: {app: {firstAddress: 192.0.2.25, firstVMID: 125}}",
			"address of app1 cannot change from 192.0.2.20 to 192.0.2.25", "VMID of app1 cannot change", c.replace("app1"))
		c.expectRefusedPlan("ssh: {privateKeyFile: ~/.ssh/absent}", "ssh.privateKeyFile: ~/.ssh/absent is missing")

		c.step("the name, with the same state")
		c.trying("{name: other, backend: {local: {path: ../../../terraform.k3s.tfstate}}}", func() {
			c.initialized = false
			c.expectText(c.fails("plan"), "name cannot change from k3s to other")
		})

		c.step("version steps")
		c.expectRefusedPlan("k3s: {version: v1.35.9+k3s1}", "v1.35.9+k3s1 goes back a minor version or skips one", "one minor version an apply")
		c.expectRefusedPlan("k3s: {version: v1.38.0+k3s1}", "v1.38.0+k3s1 goes back a minor version or skips one")
		c.trying("k3s: {version: v1.38.0+k3s1}", func() {
			c.expectText(c.fails("apply", "-replace=terraform_data.k3s_history"), "prepare: FAILED: k3s cannot skip a minor version")
		})
		c.apply()

		c.step("a new template replaces nothing")
		c.edit("proxmox: {templates: {pve1: 9000}}")
		c.synth()
		c.expectEmptyPlan()
		c.expectVMsUntouched(since, "controller", "app1")

		c.step("a disk cannot shrink, also after it has grown, nor go")
		c.edit("workers: {app: {diskGiB: 30}}")
		c.apply()
		since = time.Now()
		for _, edit := range []string{"workers: {app: {diskGiB: 25}}", "workers: {app: {dataDisks: null}}"} {
			c.trying(edit, func() {
				c.expectText(c.fails("apply"), "app1: a disk cannot shrink or be removed, and this VM has 30 + 1 GiB", "omit the node")
			})
		}
		c.expectVMsUntouched(since, "controller", "app1")

		c.step("an apply with lost state changes nothing on the live nodes")
		const fingerprint = "find /etc/rancher /var/lib/cdk3s /home/debian/.ssh /usr/local/bin /var/lib/rancher/k3s/server/tls -type f -size +0 2>/dev/null | sort | xargs sha256sum"
		before := c.on("controller", fingerprint) + c.on("app1", fingerprint)
		lost := newCluster(c.t, c.In("lost"), c.provider)
		lost.edit("controllers: {firstVMID: 300}")
		// Its own VM would fight the live one for the address, so it gets a bridge that leads nowhere.
		lost.edit("proxmox: {bridge: vmbr1}")
		lost.expectText(lost.fails("apply"), "belongs to another cluster than the one in the Terraform state. Nothing was changed on it")
		lost.expectText(lost.fails("destroy"), "operations.abandon: true")
		lost.edit("operations: {abandon: true}")
		lost.destroy()
		c.expect("the nodes' files", c.on("controller", fingerprint)+c.on("app1", fingerprint), before)
		c.expect("restarts", c.restarted(since, "controller", "app1"), "[]")

		c.apply()
		c.expectWhole("controller", "app1")
	})
}
