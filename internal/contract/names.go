package contract

import (
	"fmt"
	"regexp"
	"strings"
)

// Phase is one of the rollout's resources, terraform_data.k3s_<phase>. Users'
// states hold these values, so they cannot change. internal/rollout/README.md
// says what each does.
type Phase string

// The phases.
const (
	SelfCheck         Phase = "self_check"
	Pins              Phase = "pins"
	DiskSizes         Phase = "disk_sizes"
	Described         Phase = "described"
	DiskEdits         Phase = "disk_edits"
	DiskBaseline      Phase = "disk_baseline"
	DiskDrift         Phase = "disk_drift"
	DiskCheck         Phase = "disk_check"
	MadeWith          Phase = "made_with"
	Region            Phase = "region"
	DefaultKey        Phase = "default_key"
	Rotation          Phase = "rotation"
	Secrets           Phase = "secrets"
	FirstSeen         Phase = "first_seen"
	VMList            Phase = "vm_list"
	Release           Phase = "release"
	Contact           Phase = "contact"
	Contacts          Phase = "contacts"
	Known             Phase = "known"
	ATACheck          Phase = "ata_check"
	LeaveController   Phase = "leave_controller"
	LeaveWorker       Phase = "leave_worker"
	Teardown          Phase = "teardown"
	Variables         Phase = "variables"
	Prepare           Phase = "prepare"
	Birth             Phase = "birth"
	Bootstrap         Phase = "bootstrap"
	Controllers       Phase = "controllers"
	Minors            Phase = "minors"
	Members           Phase = "members"
	ControllerNames   Phase = "seats"
	ControllerListing Phase = "roster"
	History           Phase = "history"
	Worker            Phase = "worker"
	Verify            Phase = "verify"
	Ready             Phase = "ready"
	WouldRestart      Phase = "would_restart"
	Bucket            Phase = "bucket"
	DisksChanged      Phase = "disks_changed"
	Review            Phase = "review"
)

// IsLeave reports whether the phase takes a node out of the cluster when it is destroyed.
func (p Phase) IsLeave() bool { return p == LeaveController || p == LeaveWorker }

// OutlivesDescription lists the phases in which a node that is no longer
// described must keep its instance until it has left.
var OutlivesDescription = []Phase{
	LeaveController, LeaveWorker, Described, DiskEdits, DiskBaseline, FirstSeen, Contact, Known, ATACheck,
}

// BeforeDiskOptions ends the lines of the disks in a trigger of DiskEdits, if their options follow.
const BeforeDiskOptions = "\noptions: "

// OpenStackVMType is the VMType on OpenStack.
const OpenStackVMType = "openstack_compute_instance_v2"

// Names gives the Terraform addresses of one cluster's resources.
type Names struct {
	// Prefix is empty, or ends in an underscore.
	Prefix string `yaml:"prefix"`
	// VMType is the type of the VMs' resources.
	VMType string `yaml:"vmType"`
}

// Namespace starts the names of the cluster's phases, keys and locals.
func (n Names) Namespace() string { return n.Prefix + "k3s_" }

// Address gives a phase's resource.
func (n Names) Address(phase Phase) string { return "terraform_data." + n.Namespace() + string(phase) }

// Instance gives a node's instance of a phase.
func (n Names) Instance(phase Phase, node string) string {
	return fmt.Sprintf("%s[%q]", n.Address(phase), node)
}

// VM gives a node's VM.
func (n Names) VM(node string) string { return n.VMType + "." + n.Prefix + node }

// ExistingMachine gives the resource that stands for a machine which cdk3s did not make.
func (n Names) ExistingMachine(node string) string { return n.Address(Phase("machine_" + node)) }

// HostKey gives a node's SSH host key.
func (n Names) HostKey(node string) string {
	return fmt.Sprintf("tls_private_key.%shost[%q]", n.Namespace(), node)
}

// FirstToken gives the token that a cluster was born with. Its SHA-256 is the cluster's ID.
func (n Names) FirstToken(cluster string) string {
	return "random_password." + n.Prefix + cluster + "_token"
}

// AdminCertificate gives the certificate in the admin's kubeconfig.
func (n Names) AdminCertificate() string { return "tls_locally_signed_cert." + n.Namespace() + "admin" }

// AdminKey gives that certificate's key.
func (n Names) AdminKey() string { return "tls_private_key." + n.Namespace() + "admin" }

// ServerCA gives the authority that has signed the API's certificate.
func (n Names) ServerCA() string { return "tls_self_signed_cert." + n.Namespace() + `ca["server"]` }

// HAResource gives bpg's entry for a node in Proxmox's HA.
func (n Names) HAResource(node string) string { return "proxmox_haresource." + n.Namespace() + node }

// RotationVariable names the variable through which the command hands in rotated tokens.
func (n Names) RotationVariable() string { return n.Namespace() + string(Rotation) }

// IsData reports whether an address is a terraform_data's, ours or a user's.
func IsData(address string) bool { return strings.HasPrefix(address, "terraform_data.") }

// Step is the address of a phase's instance, taken apart.
type Step struct {
	Prefix string
	Phase  Phase
	// Key is empty for a phase with one instance.
	Key string
}

var stepAddress = regexp.MustCompile(`^terraform_data\.([a-z][a-z0-9-]*_)?k3s_([\w-]+)(?:\["(.*)"\])?$`)

// ParseStep undoes Address and Instance. It gives the zero Step for any other resource.
func ParseStep(address string) Step {
	parts := stepAddress.FindStringSubmatch(address)
	if parts == nil {
		return Step{}
	}
	return Step{Prefix: parts[1], Phase: Phase(parts[2]), Key: parts[3]}
}
