// Package machine is the interface between a cluster and whatever makes its
// VMs. Import it to write a maker of your own.
package machine

import (
	"slices"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

// Maker makes one VM for each node of a cluster. It is given no node of an existing pool.
type Maker interface {
	// Name tells makers apart, such as "telmate". A cluster keeps its first.
	Name() string
	// Place checks the maker's own settings against the cluster, and returns
	// the nodes with their hosts. It makes no jsii call, and copes with a
	// cluster that has problems of its own.
	Place(cluster spec.Resolved) ([]spec.Node, spec.Problems)
	// Make adds the VMs to the scope. It is called only when neither the
	// cluster nor Place found a mistake.
	Make(scope constructs.Construct, order Order) (Group, error)
	// Guards says which of the cluster's safety checks these VMs need.
	Guards() Guards
}

// VMs gives the nodes that need one.
func VMs(nodes []spec.Node) []spec.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n spec.Node) bool { return n.Existing })
}

// Place has a maker place the cluster's VMs, and returns all nodes.
func Place(maker Maker, cluster spec.Resolved) ([]spec.Node, spec.Problems) {
	nodes, problems := maker.Place(spec.Resolved{Cluster: cluster.Cluster, Nodes: VMs(cluster.Nodes)})
	for i, n := range cluster.Nodes {
		if n.Existing {
			nodes = slices.Insert(nodes, min(i, len(nodes)), n)
		}
	}
	return nodes, problems
}

// Guards is what the cluster must know of a maker's VMs to keep them safe. Each
// field turns one check on. A string is a Terraform expression without ${}. With
// the zero value, a disk is still refused a smaller size than the state has.
type Guards struct {
	// Address reads a VM's first IPv4 address from self. With it, the VM of a
	// cluster's only controller refuses to go, even under -target.
	Address string
	// MACAddress is the VM's attribute with that card's MAC address. With it,
	// the scripts refuse another machine of the same name and address.
	MACAddress string
	// Host is the VM's attribute with the host that it is on now. With it, the
	// zone label of proxmoxVolumes follows a migration.
	Host string
	// Marks has every plan prove that each VM is its node's. It is for a platform
	// where a deleted VM's ID may pass to somebody else's.
	Marks *MarkGuards
	// Disks has each node check a change of its disks before it is made.
	Disks *DiskGuards
	// KeepsDataDisks says that a rebuilt VM gets the old one's data disks, so a rebuild needs no consent for them.
	KeepsDataDisks bool
	// Site tells installations of the platform apart, such as by an endpoint, and
	// is empty if it cannot. Clusters at two sites may have the same VMIDs.
	Site func(cdktf.TerraformStack) string
}

// MarkGuards names attributes of a VM that is made with its mark from Order.Marks.
type MarkGuards struct {
	// Notes gets the mark's line. A refresh must read it, and an update keep it.
	Notes string
	// Serial gets the mark's serial. Neither a refresh nor an update may change it.
	Serial string
	// Hardware lists those that no two VMs share, such as a MAC address.
	Hardware []string
}

// DiskGuards is for QEMU VMs with their disks in the SCSI slots, from 0 on.
// Any further disk counts as data, since it is deleted with the VM.
type DiskGuards struct {
	// Attributes lists those of a VM with that many disks whose change can cost a disk.
	Attributes func(disks int) []string
	// Swaps says that the provider puts a blank disk in the place of one that is too large.
	Swaps bool
	// DetachesOthers says that any change of the disks detaches those that the VM does not declare.
	DetachesOthers bool
	// ATA is for a provider that detaches undeclared disks on IDE and SATA in any update of a VM.
	ATA *ATAGuards
}

// ATAGuards says when a VM's update must be refused for such a disk.
type ATAGuards struct {
	// Declared gives an expression that is true if the VM at that address declares disks there.
	Declared func(vm string) string
	// UnknownAtStart names a text attribute that is unknown just in a plan that makes or starts the VM.
	UnknownAtStart string
}

// Order is what a cluster asks of its maker.
//
// Each VM gets the node's hostname and address, and the SSH user with sudo and
// the public keys. No later order may replace or restart it: the maker ignores
// such a change, or refuses it at plan time.
type Order struct {
	spec.Resolved
	// Prefix starts every Terraform name. A VM's is Prefix + the node's name.
	Prefix string
	// PublicKeys is a Terraform expression, without ${}, for a list of keys.
	PublicKeys string
	// Marks is such an expression for the mark of each node's next VM, by its
	// name: an object with line, serial and uuid. It is empty without Guards.Marks.
	Marks string
	// After is what every VM depends on.
	After []cdktf.TerraformResource
}

// Group is what a maker made.
type Group struct {
	// Machines are in the order of the nodes.
	Machines []Machine
	// APIHost is an address from outside that leads to the controllers, if
	// the maker made one. It is a Terraform template, and may hold tokens.
	APIHost string
	// VMList is a Terraform expression, without ${}, for all of the platform's VMs:
	// a line for each with its ID and, if it may be a removed node's, the serial of its mark.
	// It may be empty. With Guards.Marks, only it lets a node be removed that does not answer.
	VMList string
	// Needs lists the addresses of further resources that must exist for as
	// long as the nodes are in use, such as firewall rules.
	Needs []string
	// TokenRules has Terraform check the values of tokens in the maker's settings.
	TokenRules []spec.TokenRule
}

// Machine is a node and its VM.
type Machine struct {
	spec.Node
	// Resource is the VM or, for an existing machine, a terraform_data that stands for it.
	Resource cdktf.TerraformResource
	// ResourceAddress is the VM's address, such as proxmox_vm_qemu.worker1.
	ResourceAddress string
	// Identity is a Terraform expression, without ${}, for a string that
	// changes when the VM is replaced, and not when it is moved or resized.
	// With Guards.Marks, it counts only for a VM that has no serial.
	Identity string
	// DataDevices has the guest's device path for each data disk, as a
	// Terraform template.
	DataDevices []string
}
