package scripts_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/fakenode"
)

const (
	gib         = 1 << 30
	byID        = "/dev/disk/by-id/"
	slot        = byID + "scsi-0QEMU_QEMU_HARDDISK_drive-scsi"
	withSerial  = byID + "scsi-0QEMU_QEMU_HARDDISK_PVC-1234"
	csiVolume   = byID + "wwn-0x5056432d4944"
	unchecked   = remedy
	diskCount   = records + "disk-count"
	diskOptions = records + "disk-options"
)

// want describes the disks, each as its size and its mount.
func (s *scene) want(disks ...string) {
	for i := range disks {
		disks[i] = fmt.Sprint(slot, i, " ", disks[i])
	}
	s.set("wanted-disks", strings.Join(disks, "\n"), "unchecked", unchecked)
}

func (s *scene) plug(device string, bytes int64) { s.Attach(device, &fakenode.Disk{Bytes: bytes}) }

// twoDisks is controller with a data disk, described as it is.
func twoDisks(t *testing.T) *scene {
	s := controller(t)
	s.plug(slot+"0", 20*gib)
	s.Attach(device, &fakenode.Disk{Bytes: 10 * gib, Filesystem: "ext4", MountedAt: "/srv/data"})
	for _, harmless := range []string{
		slot + "0-part1", slot + "0-part15", byID + "ata-QEMU_DVD-ROM_QM00003",
		byID + "scsi-0QEMU_QEMU_CD-ROM_drive-scsi9", byID + "scsi-360000000000000000e00000000010001",
	} {
		s.plug(harmless, gib)
	}
	s.Write(records+"format", "1\n")
	s.Write(diskCount, "2\n")
	s.want("20", "10 /srv/data")
	return s
}

// newHead puts a disk before the data disk, for both the check and the prepare step.
func newHead(s *scene) {
	s.want("20", "5 /srv/new", "10 /srv/data")
	s.set("disks", slot+"1 /srv/new ext4 5\n"+slot+"2 /srv/data ext4 10")
}

func detaching(device string) func(*scene) {
	return func(s *scene) {
		s.plug(device, gib)
		s.set("detaches-others", "true")
		s.want("21", "10 /srv/data")
	}
}

// diskRefusals are about edits of a node's disks.
var diskRefusals = []refusal{
	{
		name: "another hostname", step: scripts.CheckDisks, from: twoDisks, says: "so its disks tell nothing",
		arrange: func(s *scene) { s.Hostname = "printer" },
	},
	{
		name: "new options beside the disk of another", step: scripts.CheckDisks, from: twoDisks,
		says: "the provider would detach it",
		arrange: func(s *scene) {
			s.plug(slot+"30", gib)
			s.set("detaches-others", "true", "disk-options", "scsi0 ssd")
		},
	},
	{
		name: "the end of all options beside the disk of another", step: scripts.CheckDisks, from: twoDisks,
		says: "the provider would detach it",
		arrange: func(s *scene) {
			s.plug(slot+"30", gib)
			s.set("detaches-others", "true")
			s.Write(diskOptions, "scsi0 ssd\n")
		},
	},
	{
		name: "no room for the options", step: scripts.CheckDisks, from: twoDisks, says: "cannot record the options",
		arrange: func(s *scene) { s.set("disk-options", "scsi0 ssd"); s.Fill(diskOptions + ".new") },
	},
	{
		name: "another cluster", step: scripts.CheckDisks, from: twoDisks,
		says: "so its disks tell nothing", arrange: foreign,
	},
	{
		name: "no system disk", step: scripts.CheckDisks, from: twoDisks, says: "cannot be told apart",
		arrange: func(s *scene) { s.Remove(slot + "0") },
	},
	{
		name: "a size is unreadable", step: scripts.CheckDisks, from: twoDisks, says: "cannot read the size",
		arrange: func(s *scene) { s.Fail("blockdev", 1) },
		at:      []string{"|| check_size"},
	},
	{
		name: "a size is empty", step: scripts.CheckDisks, from: twoDisks, says: "run: " + unchecked,
		arrange: func(s *scene) { s.Answer("blockdev", "") },
	},
	{
		name: "the system disk is a little larger", step: scripts.CheckDisks, from: twoDisks,
		says:    "Set diskGiB to 21;",
		arrange: func(s *scene) { s.plug(slot+"0", 20*gib+512) },
		at:      []string{"a disk cannot shrink"},
	},
	{
		name: "a data disk is larger, with no record", step: scripts.CheckDisks, from: twoDisks,
		says:    "sizeGiB in dataDisks to 3000;",
		arrange: func(s *scene) { s.plug(device, 3000*gib); s.Remove(diskCount) },
	},
	{
		name: "a disk is no longer described", step: scripts.CheckDisks, from: twoDisks,
		says:    "is still attached, but no longer described",
		arrange: func(s *scene) { s.want("20") },
		at:      []string{"|| check_attached"},
	},
	{
		name: "a new disk's slot is taken", step: scripts.CheckDisks, from: twoDisks, says: "such as a CSI volume",
		arrange: func(s *scene) { s.plug(slot+"2", 50*gib); s.want("20", "10 /srv/data", "5") },
	},
	{
		name: "a new disk's slot may be taken", step: scripts.CheckDisks, from: twoDisks,
		says:    "does not tell its slot",
		arrange: func(s *scene) { s.plug(withSerial, gib); s.want("20", "10 /srv/data", "5") },
	},
	{
		name: "a CSI volume has a new disk's slot", step: scripts.CheckDisks, from: twoDisks, says: "would be scsi2,",
		arrange: func(s *scene) { s.plug(csiVolume+"3032", gib); s.want("20", "10 /srv/data", "5") },
	},
	{
		name: "a CSI volume would go", step: scripts.CheckDisks, from: twoDisks, says: "would detach it",
		arrange: detaching(csiVolume + "3130"),
	},
	{
		name: "a change by hand would be undone", step: scripts.CheckDisks, from: twoDisks, says: "would detach it",
		arrange: func(s *scene) { detaching(withSerial)(s); s.want("20", "10 /srv/data"); s.set("drifted", "true") },
	},
	{
		name: "a SCSI disk would go", step: scripts.CheckDisks, from: twoDisks, says: "would detach it",
		arrange: detaching(slot + "10"),
	},
	{
		name: "one with a serial would go", step: scripts.CheckDisks, from: twoDisks, says: "would detach it",
		arrange: detaching(withSerial),
	},
	{
		name: "a SATA disk would go", step: scripts.CheckDisks, from: twoDisks, says: "would detach it",
		arrange: detaching(byID + "ata-QEMU_HARDDISK_QM00005"),
	},
	{
		name: "a virtio disk would go", step: scripts.CheckDisks, from: twoDisks, says: "would detach it",
		arrange: detaching("/dev/vda"),
	},
	{
		name: "no room to record a new disk", step: scripts.CheckDisks, from: twoDisks,
		says:    "cannot record the number of disks",
		arrange: func(s *scene) { s.Fill(diskCount + ".new"); s.want("20", "10 /srv/data", "5") },
	},
	{
		name: "the record is unreadable", step: scripts.CheckDisks, from: twoDisks,
		says:    "the file named above cannot be read",
		arrange: func(s *scene) { s.Spoil(diskCount) },
	},

	// Their order.
	{
		name: "a new disk at the head", step: scripts.CheckDisks, from: twoDisks, says: "add new ones at the end",
		arrange: newHead,
		at:      []string{"steps/check-disks: check_disk_order"},
	},
	{
		name: "a new disk at the head, with no mount", step: scripts.CheckDisks, from: twoDisks,
		says:    "add new ones at the end",
		arrange: func(s *scene) { s.want("20", "10", "10 /srv/data") },
	},
	{
		name: "a new disk at the head", step: scripts.Prepare, from: twoDisks, says: "add new ones at the end",
		arrange: newHead,
		at:      []string{"check_node: check_disk_order"},
	},
	{
		name: "a new disk before one that is only in fstab", step: scripts.Prepare, from: twoDisks,
		says: "add new ones at the end",
		arrange: func(s *scene) {
			newHead(s)
			s.Attach(device, &fakenode.Disk{Filesystem: "ext4"})
			s.Write("/etc/fstab", device+" /srv/data ext4 defaults 0 2\n")
		},
	},
	{
		name: "fstab is unreadable", step: scripts.CheckDisks, from: twoDisks, says: "which disk serves",
		arrange: func(s *scene) { s.want("20", "10 /srv/data", "5 /srv/new"); s.Spoil("/etc/fstab") },
	},
}

func TestHarmlessEditsOfDisksPass(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*scene)
		count   string
	}{
		"growth":            {func(s *scene) { s.want("30", "11 /srv/data"); s.set("detaches-others", "true") }, "2"},
		"a fresh path":      {func(s *scene) { s.want("20", "10 /srv/other", "5 /srv/new") }, "3"},
		"a disk at the end": {func(s *scene) { s.want("20", "10 /srv/data", "5 /srv/new") }, "3"},
		"a disk below another's": {func(s *scene) {
			s.plug(slot+"10", gib)
			s.plug("/dev/vda", gib)
			s.want("20", "10 /srv/data", "5")
		}, "3"},
		"growth beside others' disks":   {func(s *scene) { s.plug(slot+"2", gib); s.plug(withSerial, gib) }, "2"},
		"a disk that was never added":   {func(s *scene) { s.Write(diskCount, "3\n") }, "2"},
		"a disk that is missing":        {func(s *scene) { s.Remove(device) }, "2"},
		"a node of the first release":   {func(s *scene) { s.Remove(diskCount, records+"format") }, "2"},
		"a node that was never started": {func(s *scene) { s.Remove(records, server, k3sFile) }, "2"},
		"a full root filesystem":        {func(s *scene) { s.Fill(diskCount + ".new") }, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := twoDisks(t)
			c.arrange(s)
			const passed = first + ": check-disks: its disks can be changed\n"
			expect(t, "the output", s.succeeds(scripts.CheckDisks).Output, passed)
			s.expectFile(diskCount, c.count+"\n")
			s.expectFile(records+"format", "1\n")
		})
	}
}

func TestAFullDiskOfTheFirstReleaseCanGrow(t *testing.T) {
	t.Parallel()
	s := twoDisks(t)
	s.Remove(diskCount, records+"format")
	s.Fill(records + "format.new")
	s.want("30", "10 /srv/data")
	s.expectChanges(s.succeeds(scripts.CheckDisks, "its disks can be changed"))
}

func TestADiskThatAKilledApplyAddedIsOurs(t *testing.T) {
	t.Parallel()
	s := twoDisks(t)
	s.want("20", "10 /srv/data", "5")
	s.succeeds(scripts.CheckDisks)
	s.plug(slot+"2", 5*gib)
	s.expectChanges(s.succeeds(scripts.CheckDisks))
}

func TestPrepareMovesADiskToAFreshPathAndRecordsTheCount(t *testing.T) {
	t.Parallel()
	s := twoDisks(t)
	s.plug(slot+"2", 5*gib)
	s.set("disk-count", "3", "disks", slot+"1 /srv/other ext4 10\n"+slot+"2 /srv/new ext4 5")
	s.succeeds(scripts.Prepare, "at /srv/other", "at /srv/new")
	s.expectFile(diskCount, "3\n")
}

func TestANodeRemembersTheOptionsOfItsDisks(t *testing.T) {
	t.Parallel()
	s := twoDisks(t)
	s.set("disk-options", "scsi0 ssd")
	s.succeeds(scripts.Prepare)
	s.expectFile(diskOptions, "scsi0 ssd\n")
	s.set("disk-options", "scsi1 writeback")
	s.succeeds(scripts.CheckDisks)
	s.expectFile(diskOptions, "scsi1 writeback\n")

	detaching(slot + "30")(s)
	s.want("20", "10 /srv/moved")
	s.expectChanges(s.succeeds(scripts.CheckDisks))
}

func TestARevertPassesBesideTheDiskOfAnother(t *testing.T) {
	t.Parallel()
	s := twoDisks(t)
	detaching(slot + "30")(s)
	s.want("20", "10 /srv/moved")
	s.expectChanges(s.succeeds(scripts.CheckDisks))
}

func TestAFilesystemThatDoesNotGrowIsReportedByItsCause(t *testing.T) {
	t.Parallel()
	s := twoDisks(t)
	s.Attach(device, &fakenode.Disk{Bytes: 10 * gib, Filesystem: "ext4", MountedAt: "/srv/data", HasErrors: true})
	s.set("disks", slot+"1 /srv/data ext4 10")
	s.succeeds(scripts.Prepare, "1 did not grow: resize2fs: Permission denied to resize filesystem\n")
}
