package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
	"github.com/cdk3s/cdk3s/lab/internal/site"
)

// expectRefusedEdit applies an edit that must fail before Proxmox hears of it.
func (c *cluster) expectRefusedEdit(edit string, parts ...string) {
	c.t.Helper()
	since := time.Now()
	c.trying(edit, func() { c.expectText(c.fails("apply"), parts...) })
	c.expect("what Proxmox did", c.Proxmox.Events(since), "[]")
}

// volumes lists what a node's VM has in its slots for disks, what it has lost, and what it is about to.
func (c *cluster) volumes(node string) map[string]string {
	c.t.Helper()
	vm, volumes := c.VM(c.hostname(node)), map[string]string{}
	kinds := []string{"scsi", "sata", "ide", "virtio", "unused"}
	for prefix, config := range map[string]map[string]string{"": vm.Config, "pending:": vm.Pending} {
		for key, value := range config {
			if slices.Contains(kinds, strings.TrimRight(key, "0123456789")) {
				volumes[prefix+key], _, _ = strings.Cut(value, ",")
			}
		}
	}
	return volumes
}

func (c *cluster) expectGiB(node, slot string, gib int64) {
	c.t.Helper()
	c.expect("the bytes of "+slot,
		c.on(node, "blockdev --getsize64 /dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-"+slot), gib<<30)
}

func testDiskSizes(c *cluster) {
	volumes := c.volumes("controller")

	c.step("a size that Proxmox refuses is reverted")
	c.trying("controllers: {diskGiB: 30000}", func() {
		c.expectText(c.fails("apply"), "size is greater than available space")
	})
	c.apply()

	c.step("a disk that was grown by hand stops the plan")
	const remedy = `'-replace=terraform_data.k3s_disk_edits["controller"]'`
	c.Check(c.Proxmox.Grow("k3s-controller", "scsi0", "25G"))
	c.expectText(c.fails("plan"), remedy)

	c.step("so does the revert of a killed apply that grew it, and that the state has not heard of")
	state, since := c.Read(c.stateFile()), time.Now()
	c.trying("controllers: {diskGiB: 30}", func() {
		apply := c.startApply()
		apply.WaitUntil("the disk grew", func(string) bool { return len(c.Proxmox.Events(since, pve.Resized)) > 0 })
		apply.Kill()
	})
	c.Write(c.stateFile(), state)
	refusal := c.fails("apply")
	c.expectText(refusal, remedy)
	c.expectText(c.Run(c.remedy(refusal)...).Output, "check-disks: FAILED", "Set diskGiB to 30")

	c.step("the real size passes")
	c.edit("controllers: {diskGiB: 30}")
	c.apply()
	c.expectGiB("controller", "scsi0", 30)
	c.expect("the volumes", c.volumes("controller"), volumes)
	c.expectWhole("controller")
}

const localVolume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: local}, spec: {
  capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/rancher/k3s/storage/db},
  claimRef: {namespace: shop, name: db}, nodeAffinity: {required: {nodeSelectorTerms: [
    {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [k3s-app1]}]}]}}}}`

func testDataDisks(c *cluster) {
	const database = "{sizeGiB: 1, mount: /srv/db}"
	disks := func(list ...string) string {
		return fmt.Sprintf("workers: {app: {nodes: {app1: {dataDisks: [%s]}}}}", strings.Join(list, ", "))
	}

	c.step("a running VM gets a disk")
	c.edit("%s", disks(database))
	c.apply()
	c.on("app1", "mountpoint /srv/db && echo rows >/srv/db/table")
	for _, slot := range []string{"scsi0", "scsi1"} {
		c.expect(slot+" is left out of replication",
			strings.Contains(c.VM("k3s-app1").Config[slot], "replicate=0"), false)
	}

	c.step("it cannot be dropped, or give way to another")
	c.expectRefusedEdit(disks(), "scsi1 of app1 is still attached")
	c.expectRefusedEdit(disks("{sizeGiB: 1, mount: /srv/cache}", database), "add new ones at the end")

	c.step("a CSI volume is not taken over")
	slot, err := c.Proxmox.AttachVolume("k3s-app1", "local-lvm", 1)
	c.Check(err)
	c.expectRefusedEdit(disks(database, "{sizeGiB: 2}"), "a new disk of app1 would be "+slot)

	c.step("nor is it detached, or a disk that a person added")
	c.Check(c.Proxmox.Set("k3s-app1", map[string]string{"scsi30": "local-lvm:1", "virtio3": "local-lvm:1"}))
	volumes := c.volumes("app1")
	c.edit("proxmox: {tags: [edited]}")
	c.apply()
	c.expectText(c.VM("k3s-app1").Config["tags"], "edited")
	grown := disks("{sizeGiB: 2, mount: /srv/db}")
	if c.provider == "bpg" {
		c.expectRefusedEdit(grown, "the provider would detach it")
	} else {
		c.edit("%s", grown)
		c.apply()
		c.expectGiB("app1", "scsi1", 2)
		c.expectEmptyPlan()
	}
	c.expect("the volumes", c.volumes("app1"), volumes)
	c.expect("the data", c.on("app1", "cat /srv/db/table"), "rows")

	c.step("neither a removal nor a new name for its pool gets as far as a drain")
	c.Write("volume.yaml", localVolume)
	c.kubectl("apply", "-f", c.Path("volume.yaml"))
	c.kubectl("patch", "pv", "local", "--subresource=status", "-p", `{"status":{"phase":"Bound"}}`)
	for _, edit := range []string{"{count: 0, nodes: null}", "null, web: {count: 1, firstAddress: 192.0.2.20}"} {
		c.expectRefusedEdit("workers: {app: "+edit+"}", "would take along the files in /srv/db, the further disk "+
			"scsi30, the local volume of the claim shop/db. Nothing was changed")
	}
	c.expect("app1 is cordoned", c.nodes()["app1"].Spec.Unschedulable, false)
	c.kubectl("delete", "pv", "local", "--wait=false")
	c.kubectl("patch", "pv", "local", "-p", `{"metadata":{"finalizers":null}}`)
	c.edit("operations: {discardData: [app1]}")
	defer c.edit("operations: {discardData: null}")

	c.step("a rebuild with a smaller disk is refused whole, and the plan names the way")
	since := time.Now()
	c.edit("workers: {app: {nodes: {app1: {diskGiB: 10, dataDisks: null}}}}")
	refusal := c.fails("apply", c.replace("app1"))
	c.expectVMsUntouched(since, "app1")
	c.follow(refusal)
	c.expectGiB("app1", "scsi0", 10)
	c.expectWhole("controller", "app1")
}

// awaitReport waits until a node has told the cluster of a disk.
func (c *cluster) awaitReport(node, text string) {
	c.t.Helper()
	c.Eventually(2*time.Minute, func() error {
		told := c.kubectl("get", "node", c.hostname(node),
			"-o", `jsonpath={.metadata.annotations.cdk3s\.io/further-disks}`)
		if !strings.Contains(told, text) {
			return fmt.Errorf("%s has told of %q", node, told)
		}
		return nil
	})
}

// No step runs on the node between the attaching of these disks and the edits that would cost them.
func testDisksByHand(c *cluster) {
	if c.provider == "telmate" {
		c.step("an edit needs no answer from a controller that the same apply starts")
		c.Check(c.Proxmox.Kill("k3s-controller"))
		c.edit("proxmox: {tags: [restarted]}")
		c.apply()
		c.Eventually(time.Minute, c.succeeds("controller", "k3s kubectl get node k3s-app1"))
	}

	c.step("a new tag leaves an IDE and a SATA disk attached")
	c.Check(c.Proxmox.Set("k3s-app1",
		map[string]string{"ide1": "local-lvm:1", "sata0": "local-lvm:1", "scsi30": "local-lvm:1"}))
	c.Check(c.Proxmox.Reboot("k3s-app1"))
	c.awaitReport("app1", "the further disk scsi30")
	volumes := c.volumes("app1")
	if c.provider == "telmate" {
		c.expectRefusedEdit("proxmox: {tags: [sata]}", "QM00002 is on IDE or SATA")
		c.apply()
		c.step("other VMs can still be changed")
		c.edit("controllers: {tags: [sata]}")
	} else {
		c.edit("proxmox: {tags: [sata]}")
	}
	c.apply()
	c.expectText(c.VM("k3s-controller").Config["tags"], "sata")
	c.expect("the volumes", c.volumes("app1"), volumes)
	c.expect("what waits for a restart", len(c.VM("k3s-app1").Pending), 0)

	c.step("a node that has died is not removed with its disks, attached or not")
	c.Check(c.Proxmox.Set("k3s-app1", map[string]string{"delete": "scsi30"}))
	c.awaitReport("app1", "the disk that was scsi30")
	c.Check(c.Proxmox.Kill("k3s-app1"))
	if c.provider == "telmate" {
		c.expectRefusedEdit("{}", "QM00002 is on IDE or SATA")
	}
	c.expectRefusedEdit("workers: {app: {count: 0, nodes: null}}",
		"would take along the further disk QEMU_HARDDISK_QM00002, the further disk QEMU_HARDDISK_QM00005, "+
			"the disk that was scsi30, if it is only detached.")
	c.edit("{workers: {app: {count: 0, nodes: null}}, operations: {discardData: [app1]}}")
	c.apply()
	c.edit("operations: {discardData: null}")
	c.expectWhole("controller")
}

// Telmate leaves free slots alone, but must still clear the one that a template has its cloud-init drive in.
func TestTemplateWithCloudInitOnSCSI(t *testing.T) {
	site.NeedTelmate(t)
	queue(t)
	options := site.Options{Proxmox: pve.Options{Templates: []pve.Template{{ID: 9000, CloudInitSlot: "scsi1"}}}}
	c := newCluster(t, site.New(t, options), "telmate")
	c.edit("proxmox: {hosts: [pve], templates: null, template: 9000}")
	c.deploy()
	c.expectWhole("controller")
}
