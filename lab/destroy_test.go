package lab

import (
	"strings"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
)

func (c *cluster) expectDestroyed() {
	c.t.Helper()
	c.expect("the VMs that are left", len(c.Proxmox.VMs()), 0)
	c.expect("the state", c.state("list"), "")
}

func testDestroy(c *cluster) {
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
	c.expectDestroyed()
}

func testDestroyDead(c *cluster) {
	const remedy = "set operations.abandon: true"

	c.step("a dead cluster goes after the step that the error names")
	c.Check(c.Proxmox.Hang("k3s-controller"))
	c.Check(c.Proxmox.Hang("k3s-app1"))
	c.edit("ssh: {timeoutSeconds: 3}")
	c.expectText(lastError(c.fails("destroy")), remedy)
	c.trying("operations: {abandon: true}", func() { c.destroy() })
	c.expectDestroyed()

	c.step("so does one whose first deploy never got SSH")
	c.edit("workers: null")
	c.Check(c.Proxmox.Silence("k3s-controller", true))
	c.expectText(lastError(c.fails("apply")), `k3s_contact["controller"]`, "timeout")
	c.expectText(lastError(c.fails("destroy")), remedy)
	c.edit("operations: {abandon: true}")
	c.destroy()
	c.expectDestroyed()
}

func lastError(output string) string { return output[strings.LastIndex(output, "Error: "):] }
