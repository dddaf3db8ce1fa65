package lab

import "time"

// trying makes an edit for as long as a check runs.
func (c *cluster) trying(edit string, check func()) {
	c.t.Helper()
	before := c.describe()
	c.edit("%s", edit)
	check()
	c.description = mapping{}
	c.edit("%s", before)
}

func (c *cluster) expectRefusedPlan(edit string, parts ...string) {
	c.t.Helper()
	c.trying(edit, func() { c.expectText(c.fails("plan"), parts...) })
}

func testUnsafeEdit(c *cluster) {
	since := time.Now()

	c.step("pinned values")
	c.expectRefusedPlan("{k3s: {clusterCIDR: 10.50.0.0/16, serviceCIDR: 10.51.0.0/16, secretsEncryption: false}, ssh: {user: admin}}",
		"k3s.clusterCIDR cannot change from 10.42.0.0/16 to 10.50.0.0/16", "k3s.serviceCIDR cannot change", "k3s.secretsEncryption cannot change",
		"ssh.user cannot change from debian to admin", "build a second cluster")

	c.step("a version step")
	c.expectRefusedPlan("k3s: {version: v1.38.0+k3s1}", "v1.38.0+k3s1 goes back a minor version or skips one", "one minor version an apply")

	c.step("the only controller stays")
	c.expectText(c.fails("apply", c.replace("controller")), "would replace or remove every controller", "first grow to three")

	c.step("it stays even when the plan's check is overridden")
	c.expectText(c.fails("apply", c.replace("controller"), "-replace=terraform_data.k3s_history"), "k3s-controller: leave: FAILED: no controller would be left")
	c.expectCluster("controller", "app1", "app3")
	c.apply()

	c.step("a new template replaces nothing")
	c.trying("proxmox: {templates: {pve1: 9000}}", func() {
		c.synth()
		c.expectEmptyPlan()
	})
	c.expectVMsUntouched(since, "controller", "app1")

	c.step("a disk cannot shrink, also after it has grown")
	c.edit("workers: {app: {nodes: {app1: {diskGiB: 30}}}}")
	c.apply()
	since = time.Now()
	c.trying("workers: {app: {nodes: {app1: {diskGiB: 25}}}}", func() {
		c.expectText(c.fails("apply"), "app1: a disk cannot shrink or be removed, and this VM has 30 + 1 GiB", "omit the node")
	})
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
	c.expectWhole("controller", "app1", "app3")
}
