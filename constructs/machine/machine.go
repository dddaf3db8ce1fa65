// Package machine is the interface between a cluster and whatever makes its
// VMs. Import it to write a maker of your own.
package machine

import (
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

// Maker makes one VM for each node of a cluster.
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
	// Needs lists the addresses of further resources that must exist for as
	// long as the nodes are in use, such as firewall rules.
	Needs []string
}

// Machine is a node and its VM.
type Machine struct {
	spec.Node
	// Resource is the VM.
	Resource cdktf.TerraformResource
	// ResourceAddress is the VM's address, such as proxmox_vm_qemu.worker1.
	ResourceAddress string
	// Identity is a Terraform expression, without ${}, for a string that
	// changes when the VM is replaced, and not when it is moved or resized.
	Identity string
	// DataDevices has the guest's device path for each data disk, as a
	// Terraform template.
	DataDevices []string
}
