package proxmox

import (
	"slices"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/inventory"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
)

// vm is what both providers need to know of one node.
type vm struct {
	spec.Node
	// name and address are the resource's.
	name    string
	address tf.Address
	// cards are all network cards, each with the VM's own address on it.
	cards []spec.NIC
	// disks are the system disk, then the data disks, from scsi0 on.
	disks []spec.DataDisk
	tags  []string
}

func (d dialect) vmOf(config Config, order machine.Order, node spec.Node) vm {
	_, prefixLength, _ := strings.Cut(order.Cluster.Network.Subnet, "/")
	first := spec.NIC{Bridge: config.Bridge, VLAN: config.VLAN, MTU: config.MTU, FirstAddress: node.Address + "/" + prefixLength}
	return vm{
		Node:    node,
		name:    order.Prefix + node.Name,
		address: tf.Address(d.vmType + "." + order.Prefix + node.Name),
		cards:   slices.Concat([]spec.NIC{first}, node.ExtraNICs),
		disks:   slices.Concat([]spec.DataDisk{{SizeGiB: node.DiskGiB, Storage: node.Storage}}, node.DataDisks),
		tags:    pve.Tags(config.OmitOwnTag, config.Tags, node.Tags),
	}
}

// machine gives the resource its fixed address. identity is an attribute of it.
func (v vm) machine(resource cdktf.TerraformResource, identity tf.Expr) machine.Machine {
	resource.OverrideLogicalId(&v.name)
	m := machine.Machine{Node: v.Node, Resource: resource, ResourceAddress: string(v.address), Identity: string(tf.Exprf("%s.%s", v.address, identity))}
	for i := range v.DataDisks {
		m.DataDevices = append(m.DataDevices, pve.Device(i+1))
	}
	return m
}

func (v vm) constructID() *string { return new("vm-" + v.Name) }

// protection gives Proxmox's flag, or nil.
func (c Config) protection(v vm) *bool {
	if !v.IsController() {
		return nil
	}
	return c.ProtectControllers
}

// addInventory tells the command about the config. It finds the endpoint in the VMs' provider.
func (c Config) addInventory(scope constructs.Construct, order machine.Order) {
	tfblocks.New(scope, "inventory").Note(inventory.Path(order.Prefix, order.Cluster.Name, inventory.ProxmoxSection), inventory.Fields(c))
}
