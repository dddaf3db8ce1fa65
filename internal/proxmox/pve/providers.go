package pve

import (
	"fmt"

	"github.com/cdk3s/cdk3s/internal/tf"
)

// Provider is what the rollout's guards must know of a Terraform provider.
type Provider struct {
	// Address is the first card's IPv4 address, read from self. It fails on a VM without one.
	Address tf.Expr
	// MACAddress is that card's attribute.
	MACAddress tf.Expr
	// Host is the attribute with the host that a VM is on now.
	Host tf.Expr
	// DiskAttributes lists the attributes of a VM with that many disks whose
	// change can cost a disk.
	DiskAttributes func(disks int) []string
	// SwapsDisks says that it puts a blank disk in the place of one that is too large.
	SwapsDisks bool
	// DetachesOthers says that any change to a VM's disks detaches those of others.
	DetachesOthers bool
}

// The providers.
var (
	Telmate = Provider{
		Address: `regex("[0-9.]{7,}", regex("ip=[^,]+", self.ipconfig0))`, MACAddress: "network[0].macaddr", Host: "current_node",
		DiskAttributes: telmateDiskAttributes, SwapsDisks: true,
	}
	BPG = Provider{
		Address: `regex("[0-9.]{7,}", self.initialization[0].ip_config[0].ipv4[0].address)`, MACAddress: "network_device[0].mac_address", Host: "node_name",
		DiskAttributes: func(int) []string { return []string{"disk"} }, DetachesOthers: true,
	}
)

// Providers has each provider by its maker's name.
var Providers = map[string]*Provider{"telmate": &Telmate, "bpg": &BPG}

// In Telmate's list, the cloud-init drive comes before the system disk.
func telmateDiskAttributes(disks int) []string {
	attributes := []string{"disk[1].size"}
	for i := 2; i <= disks; i++ {
		for _, name := range []string{"size", "storage", "format"} {
			attributes = append(attributes, fmt.Sprintf("disk[%d].%s", i, name))
		}
	}
	return attributes
}

// Slot gives the slot of a VM's disk. The system disk is number 0.
func Slot(disk int) string { return fmt.Sprintf("scsi%d", disk) }

// Device gives the guest's path for that disk.
func Device(disk int) string { return "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-" + Slot(disk) }

// Contact is the rollout's resource that is new whenever a node's VM is.
func Contact(prefix, node string) tf.Address {
	return tf.Address(fmt.Sprintf("terraform_data.%sk3s_contact[%q]", prefix, node))
}

// Ready is the rollout's resource that exists once the cluster does.
func Ready(prefix string) tf.Address { return tf.Address("terraform_data." + prefix + "k3s_ready") }

// HAResource is the address of bpg's entry for a node in Proxmox's HA.
func HAResource(prefix, node string) string { return "proxmox_haresource." + prefix + "k3s_" + node }
