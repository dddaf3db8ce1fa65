package lab

import (
	"os"
	"strings"
	"time"
)

// testCommandProof holds the command to what it can prove, and to the data that was named.
func testCommandProof(c *cluster) {
	c.edit("{controllers: {firstVMID: 200}, workers: {app: {count: 2, firstAddress: 192.0.2.20, firstVMID: 300}}}")
	expectRefused := func(message string, commands ...[]string) {
		c.t.Helper()
		since := time.Now()
		for _, args := range commands {
			output := c.cdk3sFails(args...)
			c.expectText(output, message)
			c.expect("it advised a rebuild", strings.Contains(output, "cdk3s replace"), false)
		}
		c.expect("what Proxmox did", c.Proxmox.Events(since), "[]")
	}
	apply, destroy := []string{"apply", "--yes"}, []string{"destroy", "--yes"}

	c.step("a first apply leaves a hand-made VM with a node's name and address")
	c.Check(c.Proxmox.AddVM(500, "pve1", map[string]string{
		"name": "k3s-app1", "ipconfig0": "ip=192.0.2.20/24", "net0": "virtio,bridge=vmbr0", "scsi0": "local-lvm:20",
	}))
	expectRefused("it has no mark of this cluster", apply)
	c.Check(c.Proxmox.DeleteID(500))
	c.trying("workers: {app: null, web: {count: 1, firstAddress: 192.0.2.20, firstVMID: 300}}", func() {
		c.deployByCommand()
	})

	c.step("a renamed pool keeps its addresses and VMIDs")
	c.expectText(c.cdk3s(apply...), "web1 drain", "app1 create")
	c.expectCluster("controller", "app1", "app2")
	old := c.Read(c.stateFile())

	c.step("new hardware changes nothing, and overwritten notes get their mark back")
	mark := c.VM("k3s-app2").Config["description"]
	c.Check(c.Proxmox.Set("k3s-app2", map[string]string{"description": "Mine."}))
	c.Check(c.Proxmox.Set("k3s-app1", newHardware))
	c.Check(c.Proxmox.Reboot("k3s-app1"))
	c.expectHealthy()
	c.expect("it left", strings.Contains(c.cdk3s(apply...), "leave:"), false)
	c.expect("the notes", strings.TrimSpace(c.VM("k3s-app2").Config["description"]),
		"Mine.\n\n"+strings.TrimSpace(mark))

	c.step("a disk that only Proxmox sees needs its node's name")
	c.Check(c.Proxmox.Set("k3s-app2", map[string]string{"scsi5": "local-lvm:1"}))
	c.Check(c.Proxmox.Set("k3s-app2", map[string]string{"delete": "scsi5"}))
	expectRefused("app2: the further disk unused0", []string{"replace", "app1", "app2", "--yes"})
	onTerminal := `printf 'app2\nn\n' | script -qc "$*" /dev/null`
	c.expectText(c.Run(append([]string{"sh", "-c", onTerminal, "sh"}, c.call("replace", "app2")...)...).Output,
		"To let that go, type app2:", "Go ahead?", "nothing was changed")
	c.expectText(c.cdk3s("replace", "app2", "--yes", "--discard-data", "app2"), "LOSES the further disk unused0")
	newest := c.Read(c.stateFile())

	c.step("an old state, none, and another cluster's are refused")
	c.Write(c.stateFile(), old)
	c.trying("operations: {abandon: true}", func() { expectRefused("has the mark of another app2", apply, destroy) })
	c.Check(os.Remove(c.Path(c.stateFile())))
	c.Check(os.RemoveAll(c.Path(c.stateFile() + ".backup")))
	expectRefused("use the newest state of the cluster that made it", []string{"status"}, apply, destroy)
	c.Write(c.stateFile(), newest)
	c.trying("{name: staging, backend: {local: {path: "+c.Path(c.stateFile())+"}}}", func() {
		expectRefused("the state is that of the cluster k3s", destroy)
	})

	c.step("a dead node with no data is removed unnamed")
	c.Check(c.Proxmox.Kill("k3s-app2"))
	c.edit("workers: {app: {count: 1}}")
	c.cdk3s(apply...)
	c.synth()
	c.expectWhole("controller", "app1")
}
