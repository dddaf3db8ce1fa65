package lab

import (
	"strings"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
)

func testDestroy(c *cluster) {
	const remedy = "set operations.abandon: true"
	expectGone := func() {
		c.t.Helper()
		c.expect("the VMs that are left", len(c.Proxmox.VMs()), 0)
		c.expect("the state", c.state("list"), "")
	}

	c.step("destroy -target takes one VM only, and the next apply clears what it left")
	c.Must(c.command("destroy", "-target="+c.vmAddress("controller"))...)
	c.apply()
	c.expectWhole("controller", "controller2", "controller3", "app2", "storage1")
	c.on("controller2", "test ! -e /var/lib/cdk3s/teardown")

	c.step("a healthy cluster goes without a drain, whatever its budgets")
	c.runPods("storage1")
	c.protectPod("storage1")
	heal := c.Proxmox.Fail(pve.Fault{Call: "delete", VM: "k3s-app2"})
	if output := c.fails("destroy"); strings.Contains(output, "draining") {
		c.t.Fatalf("a node was drained:\n%s", output)
	}

	c.step("its secrets outlast the last VM")
	c.expectText(c.state("list"), "random_password.k3s_token", `tls_private_key.k3s_ca["server"]`)
	heal()
	c.destroy()
	expectGone()

	c.step("a dead cluster goes after the step that the error names")
	c.edit("{network: {vip: null}, controllers: {count: 1}, workers: null}")
	c.apply()
	c.Check(c.Proxmox.Hang("k3s-controller"))
	c.edit("ssh: {timeoutSeconds: 3}")
	c.expectText(lastError(c.fails("destroy")), remedy)
	c.trying("operations: {abandon: true}", func() { c.destroy() })
	expectGone()

	c.step("so does one whose first deploy never got SSH")
	c.Check(c.Proxmox.Silence("k3s-controller", true))
	c.expectText(lastError(c.fails("apply")), `k3s_contact["controller"]`, "timeout")
	c.expectText(lastError(c.fails("destroy")), remedy)
	c.edit("operations: {abandon: true}")
	c.destroy()
	expectGone()
}

func lastError(output string) string { return output[strings.LastIndex(output, "Error: "):] }
