package lab

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
	"github.com/cdk3s/cdk3s/lab/internal/site"
)

var newHardware = map[string]string{
	"net0": "virtio=BC:24:11:00:00:99,bridge=vmbr0", "smbios1": "uuid=00000000-0000-4000-8000-000000000099",
}

var ownVolume = regexp.MustCompile(`vm-\d+-(?:(cloudinit)|disk-\d+(,.*?)?,size=(\d+)G)`)

// backUp gives the settings of a VM's copy: the same, with new volumes and a new generation ID.
func (m *machines) backUp(name string) map[string]string {
	settings := map[string]string{}
	for key, value := range m.vm(name).Config {
		settings[key] = ownVolume.ReplaceAllString(value, "$1$3$2")
	}
	delete(settings, "vmgenid")
	return settings
}

func TestOnlyAProvenVMIsDeleted(t *testing.T) {
	onBothProviders(t, func(m *machines, provider string) {
		const name = "k3s-controller"
		replace := "-replace=" + (&cluster{provider: provider}).vmAddress("controller")
		expectRefused := func(message string) {
			m.t.Helper()
			since := time.Now()
			m.expectIn(m.fails("apply"), message)
			m.expectIn(m.fails("destroy"), message)
			m.expectIn(m.Run("terraform", "apply", "-auto-approve", replace).Output, "lacks the mark of controller")
			if events := m.Proxmox.Events(since); len(events) > 0 {
				m.t.Errorf("somebody else's VM was touched: %v", events)
			}
		}
		m.edit(" vlan: 30,", "", "cores: 2", "firstVMID: 200")
		m.Must("terraform", "init")
		m.apply()
		old := m.Read("terraform.tfstate")
		m.Must("terraform", "destroy", "-auto-approve")
		m.apply()

		m.Check(m.Proxmox.Set(name, newHardware))
		m.Check(m.Proxmox.Set(name, map[string]string{"description": m.vm(name).Config["description"] + "\nMine."}))
		m.Check(m.Proxmox.Reboot(name))
		m.Check(m.Proxmox.Migrate(name, "pve2"))
		m.expectEmptyPlan("after a new MAC address, a new UUID, further notes and a migration")

		backup := m.backUp(name)
		m.Check(m.Proxmox.Delete(name))
		m.Check(m.Proxmox.AddVM(200, "pve2", backup))
		m.expectEmptyPlan("after a restore from a backup")

		m.Check(m.Proxmox.AddVM(900, "pve", backup))
		m.Check(m.Proxmox.DeleteID(200))
		m.apply()
		m.Must("terraform", "destroy", "-auto-approve")
		if left := m.Proxmox.VMs(); len(left) != 1 || left[0].ID != 900 {
			m.t.Fatalf("a clone must outlast its original, but the VMs are %v", left)
		}
		m.Check(m.Proxmox.DeleteID(900))
		m.apply()

		m.Write("terraform.tfstate", old)
		expectRefused("its notes have the mark of another VM")

		m.Write("terraform.tfstate", old)
		m.Check(m.Proxmox.Delete(name))
		m.Check(m.Proxmox.AddVM(200, "pve", map[string]string{
			"name": name, "ipconfig0": "ip=192.0.2.10/24,gw=192.0.2.1", "net0": "virtio,bridge=vmbr0",
			"scsi0": "local-lvm:20", "ide2": "local-lvm:cloudinit",
		}))
		expectRefused("its notes have no mark")
	})
}

func TestAnImageGoesOnlyToAFreeVMID(t *testing.T) {
	queue(t)
	c := newCluster(t, site.New(t, site.Options{NoGuests: true}), "bpg")
	c.Check(c.Proxmox.AddVM(300, "pve", map[string]string{"name": "payroll", "scsi0": "local-lvm:30"}))
	c.expectRefusedEdit(fmt.Sprintf("{controllers: {firstVMID: 300}, proxmox: {hosts: [pve], templates: null, "+
		"image: {url: 'http://192.0.2.1/a.img', sha256: %x}}}", sha256.Sum256([]byte(pve.CloudImage))),
		"The VMID 300 of controller is taken")
}

// expectNewHardwareEvictsNothing gives a worker a new MAC address and a new UUID, and applies.
func (c *cluster) expectNewHardwareEvictsNothing(node string) {
	c.t.Helper()
	uid := func() string { return c.kubectl("get", "node", c.hostname(node), "-o", "jsonpath={.metadata.uid}") }
	before := uid()
	c.Check(c.Proxmox.Set(c.hostname(node), newHardware))
	c.Check(c.Proxmox.Reboot(c.hostname(node)))
	c.Eventually(time.Minute, c.succeeds(node, "systemctl is-active k3s-agent ssh"))
	output := c.apply()
	c.expect("it left", strings.Contains(output, "leave:") || strings.Contains(output, "contact:"), false)
	c.expect("its Node", uid(), before)
}

func testOldState(c *cluster) {
	c.step("new hardware evicts nothing")
	c.expectNewHardwareEvictsNothing("app1")

	c.step("a state from before a rebuild under another VMID leaves the new node alone")
	old := c.Read(c.stateFile())
	c.edit("workers: {app: {nodes: {app1: {vmid: 400}}}}")
	c.apply(c.replace("app1"))
	newest, since := c.Read(c.stateFile()), time.Now()
	c.Write(c.stateFile(), old)
	c.trying("workers: {app: {nodes: {app1: {vmid: null}}}}", func() {
		c.expectText(c.fails("apply"), "is alive on another VM")
	})
	c.expect("what Proxmox did", c.Proxmox.Events(since), "[]")
	c.Write(c.stateFile(), newest)
	c.expectWhole("controller", "app1", "app2")

	c.step("a copy of the description with another name cannot destroy the cluster")
	staging := newCluster(c.t, c.In("staging"), c.provider)
	staging.edit("name: staging")
	staging.Write(staging.stateFile(), newest)
	c.expectText(staging.fails("destroy"), "name cannot change from k3s to staging")

	c.step("nor can its deletion from the program")
	var stack struct {
		Terraform json.RawMessage            `json:"terraform"`
		Provider  map[string]json.RawMessage `json:"provider"`
	}
	c.synth()
	whole := c.Read(c.stackFile())
	c.Check(json.Unmarshal([]byte(whole), &stack))
	delete(stack.Provider, "terraform")
	emptied, err := json.Marshal(stack)
	c.Check(err)
	c.Write(c.stackFile(), string(emptied))
	c.expectText(c.Run(c.command("apply")...).Output, "Provider configuration not present", "destroy_the_cluster_first")

	c.step("nor a new Prefix")
	c.Must("go", "build", "-C", site.Repo(), "-ldflags=-s -w", "-o", c.Path("app"), "lab/testdata/prefixed/main.go")
	c.Must("./app")
	c.expectText(c.Read(c.stackFile()), "edge_k3s_pins")
	c.expectText(c.Run(c.command("apply")...).Output, "Provider configuration not present", "destroy_the_cluster_first")
	c.Write(c.stackFile(), whole)
	c.expect("what Proxmox did", c.Proxmox.Events(since), "[]")
}
