package proxmox

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/generated/telmate/vmqemu"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfarg"
	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
)

// disks are in the order that the provider reads them back: IDE, SATA, SCSI, VirtIO.
func (t telmate) disks(v vm) *[]*vmqemu.VmQemuDisk {
	disks := []*vmqemu.VmQemuDisk{{Slot: new("ide2"), Type: new("cloudinit"), Storage: tfarg.Text(v.Storage)}}
	for i, disk := range v.disks {
		disks = append(disks, &vmqemu.VmQemuDisk{
			Slot: new(pve.Slot(i)), Type: new("disk"), Storage: tfarg.Text(disk.Storage),
			Size: new(fmt.Sprintf("%dG", disk.SizeGiB)), Format: tfarg.Text(t.config.DiskFormat), Discard: new(true),
			Emulatessd: disk.SSD, Iothread: disk.IOThread, Cache: tfarg.Text(disk.DiskCache),
			// Proxmox's default, but not the provider's.
			Replicate: new(true),
		})
	}
	return &disks
}

// telmateSCSIController gives each disk a controller of its own only where one has an I/O thread,
// which Proxmox would otherwise ignore. Other VMs keep the one that they were made with.
func telmateSCSIController(v vm) string {
	if slices.ContainsFunc(v.disks, func(disk spec.DataDisk) bool { return disk.IOThread != nil }) {
		return "virtio-scsi-single"
	}
	return "virtio-scsi-pci"
}

// telmateDiskAttributes starts at 1, since the cloud-init drive comes before the system disk.
func telmateDiskAttributes(disks int) []string {
	attributes := []string{"disk[1].size"}
	for i := 2; i <= disks; i++ {
		for _, name := range []string{"size", "storage", "format"} {
			attributes = append(attributes, item("disk", i)+"."+name)
		}
	}
	return attributes
}

// ignoredOfDisks lets a disk stay where it is, also after a migration to another
// storage. That is not possible for data disks: a new one takes the place of a
// free slot in the list, and would keep that slot's empty storage. An empty
// format means raw.
func (t telmate) ignoredOfDisks(v vm) []string {
	ignored := []string{"disk[0].storage", "disk[1].storage", "disk[1].format"}
	if t.config.DiskFormat == pve.DefaultDiskFormat {
		for i := range v.DataDisks {
			ignored = append(ignored, item("disk", i+2)+".format")
		}
	}
	return ignored
}

// declaresATA finds a program's own disks on IDE or SATA. With the block disks, a plan shows every slot.
func declaresATA(vm string) string {
	return fmt.Sprintf(`length(%s.disks) > 0 || anytrue([for d in %[1]s.disk : `+
		`can(regex("^(ide|sata)", d.slot)) && d.type != "cloudinit" && d.type != "cdrom"])`, vm)
}

const scsiSlots, virtioSlots = 31, 16

var declaredSlot = regexp.MustCompile(`(?i)"slot":"(scsi|virtio)(\d+)"`)

// freeSlots tells the provider to leave the slots after the last declared one
// alone. It would otherwise detach what a person or a CSI driver has put there.
// A slot may be declared only once, so users' own disks and overrides count.
func freeSlots(resource *vmqemu.VmQemu, overrides tfblocks.Overrides) tf.Dynamic {
	declared, _ := json.Marshal([]any{resource.DiskInput(), overrides["disk"]})
	next := map[string]int{}
	for _, match := range declaredSlot.FindAllStringSubmatch(string(declared), -1) {
		number, _ := strconv.Atoi(match[2])
		next[match[1]] = max(next[match[1]], number+1)
	}
	switch {
	case len(next) == 0:
		// The user has taken the block disks, which cannot stand beside disk.
		next["scsi"], next["virtio"] = scsiSlots, virtioSlots
	case next["virtio"] > 0:
		next["scsi"] = scsiSlots
	}
	return tf.Dynamic{
		ForEach: tf.Exprf(`concat(formatlist("scsi%%d", range(%s, %s)), formatlist("virtio%%d", range(%s, %s)))`,
			tf.Number(next["scsi"]), tf.Number(scsiSlots), tf.Number(next["virtio"]), tf.Number(virtioSlots)),
		Content: tf.Object{"slot": tf.Expr("disk.value"), "type": tf.Text("ignore")},
	}
}
