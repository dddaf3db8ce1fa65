package lab

import (
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
)

// expectFailureWithin runs an apply that must fail within a time-out that the
// description states, plus the time for all that comes before.
func (c *cluster) expectFailureWithin(stated time.Duration, parts ...string) {
	c.t.Helper()
	c.synth()
	started := time.Now()
	c.expectText(c.fails("apply"), parts...)
	if took := time.Since(started); took > stated+90*time.Second {
		c.t.Fatalf("the apply took %s to fail", took)
	}
}

func testResume(c *cluster) {
	c.edit("%s", labelledWorkers)

	c.step("a failed clone")
	heal := c.Proxmox.Fail(pve.Fault{Call: "clone", VM: "k3s-app2", Message: "no space left on the storage"})
	c.expectFailureWithin(0, c.vmAddress("app2"), "no space left on the storage")
	c.expect("downloads before every VM exists", len(c.Releases.Requests()), 0)
	heal()

	c.step("a node that never answers")
	c.Check(c.Proxmox.Silence("k3s-app2", true))
	c.edit("ssh: {timeoutSeconds: 10}")
	c.expectFailureWithin(10*time.Second, `k3s_contact["app2"]`, "timeout")

	c.step("with that one skipped, a bad checksum")
	c.edit("{ssh: {timeoutSeconds: 120}, operations: {skip: [app2]}}")
	c.Releases.Corrupt("k3s")
	c.expectFailureWithin(0, "k3s-controller2: prepare: FAILED: the checksum of k3s is")
	c.expect("what was installed", c.on("controller", "ls /usr/local/bin | grep -c k3s || true"), "0")
	c.Releases.Reset()

	c.step("an apply killed while the first controller starts, after downloads that fail at first")
	c.Releases.FailNext(3)
	apply := c.Start(c.command("apply")...)
	apply.WaitFor("bootstrap: starting k3s")
	c.Eventually(time.Minute, c.succeeds("controller", "test -d /var/lib/rancher/k3s/server/db/etcd/member/wal"))
	c.kill(apply)

	c.step("an apply killed while the second joins")
	apply = c.Start(c.command("apply")...)
	apply.WaitFor("k3s-controller2: join: starting k3s")
	// The killed apply may have saved its bootstrap step as done, or not.
	c.expect("a second cluster was started", strings.Contains(c.kill(apply).Output, "starting a new cluster"), false)
	const identity = "/usr/local/bin/k3s kubectl get namespace kube-system -o jsonpath={.metadata.uid}"
	c.Eventually(time.Minute, c.succeeds("controller", identity))
	first := c.on("controller", identity)

	c.step("the next apply finishes the job, and reaches the skipped node too")
	c.Check(c.Proxmox.Silence("k3s-app2", false))
	c.edit("operations: {skip: null}")
	c.expectSameSynthByCommand()
	if output := c.deploy(); strings.Contains(output, "starting a new cluster") {
		c.t.Fatalf("a second cluster was started:\n%s", output)
	}
	for _, controller := range []string{"controller", "controller2", "controller3"} {
		c.expect("the cluster on "+controller, c.on(controller, identity), first)
	}
	c.expect("the VMs", len(c.Proxmox.VMs()), 5)
	c.expectWhole("controller", "controller2", "controller3", "app1", "app2")
}
