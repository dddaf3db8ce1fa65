package proxmox

import (
	"strings"

	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfarg"
	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
)

// attributes has a provider's expressions for what an existing VM holds. Any of
// them may fail on a VM that was written by hand.
type attributes struct {
	// address is the first card's.
	address, vmid           tf.Expr
	ipv6Address, macAddress tf.Expr
	cores, memoryMiB        tf.Expr
	// cards is the list of NICs, and vlan the name of a card's tag.
	cards, vlan tf.Expr
}

// guard keeps an existing VM's ignored arguments, and refuses those edits that it
// would be wrong to pass over in silence.
func (d dialect) guard(
	config Config, order machine.Order, v vm, resource cdktf.TerraformResource, self attributes, ignored []string,
) tfblocks.Guard {
	guard := tfblocks.Guard{
		Lifecycle: v.lifecycle(self, ignored), Resource: resource, Provisioners: d.refuseStranger(config, v, self),
	}
	d.addMark(&guard, order, v)
	return guard
}

// isSet asks, when it is called, whether the program has given an argument.
func isSet[T any](input func() *T) func() bool {
	return func() bool { return input() != nil }
}

// Proxmox gives the guest the first label of the VM's name.
const ownHostname = tf.Expr(`lower(regex("^[^.]+", self.name))`)

func (v vm) label() tf.Text {
	label, _, _ := strings.Cut(strings.ToLower(v.Hostname), ".")
	return tf.Text(label)
}

func (v vm) lifecycle(self attributes, ignored []string) tf.Lifecycle {
	// These two come before the cluster's check of the mark, so a stranger meets them first.
	checks := []tf.Condition{
		v.pin(mayBeStranger, "address", tf.Pin{Was: self.address, Now: tf.Text(v.Address)}),
		v.pin(mayBeStranger, "hostname", tf.Pin{Was: ownHostname, Now: v.label()}),
	}
	// A skipped node's edit can wait. Otherwise the nodes of a dead host could not be rebuilt one at a time.
	if !v.Skipped {
		checks = append(checks, v.sameIdentity(self)...)
	}
	if v.AdoptedFrom != "" {
		checks = append(checks, v.sameSize(self))
	} else if !v.Skipped {
		checks = append(checks, v.sameCards(self))
	}

	if v.AdoptedFrom != "" || v.Skipped {
		return tf.Lifecycle{IgnoreChanges: tf.Ignored{All: true}, Postconditions: checks}
	}
	for i := range v.cards {
		ignored = append(ignored, item(string(self.cards), i))
	}
	return tf.Lifecycle{IgnoreChanges: tf.Ignored{Arguments: ignored}, Postconditions: checks}
}

// sameIdentity refuses the further edits that only a rebuild can make.
func (v vm) sameIdentity(self attributes) (checks []tf.Condition) {
	if v.VMID != 0 {
		checks = append(checks, v.pin(needsRebuild, "VMID", tf.Pin{Was: self.vmid, Now: tf.Number(v.VMID)}))
	}
	if v.IPv6Address != "" {
		checks = append(checks,
			v.pin(needsRebuild, "IPv6 address", tf.Pin{Was: self.ipv6Address, Now: tf.Text(v.IPv6Address)}))
	}
	if v.MACAddress != "" {
		checks = append(checks, v.pin(needsRebuild, "MAC address", tf.Pin{
			Was: tf.Exprf("lower(self.%s)", self.macAddress), Now: tf.Text(strings.ToLower(v.MACAddress)),
		}))
	}
	if v.UEFI && v.AdoptedFrom == "" {
		checks = append(checks, v.pin(needsRebuild, "firmware", tf.Pin{Was: "self.bios", Now: tf.Text("ovmf")}))
	}
	return checks
}

func (v vm) sameSize(self attributes) tf.Condition {
	cores, memory := tf.Number(v.Cores), tf.Number(v.MemoryMiB)
	return tf.Condition{
		Holds: tf.Exprf("try(%s, %s) == %[2]s && try(%s, %s) == %[4]s", self.cores, cores, self.memoryMiB, memory),
		Message: tf.Templatef("%s is adopted, so Terraform cannot change it to %s cores and %s MiB. "+
			"Undo the edit, or first set that size in Proxmox.",
			tf.Text(v.Name), cores, memory),
	}
}

// sameCards keeps Proxmox from replugging the cards of all running VMs at once.
func (v vm) sameCards(self attributes) tf.Condition {
	wanted := make([]tf.Expr, len(v.cards))
	for i, card := range v.cards {
		wanted[i] = tf.Exprf("[%s, %s, %s]", tfarg.Operand(card.Bridge), tf.Number(card.VLAN), tf.Number(card.MTU))
	}
	return tf.Condition{
		Holds: tf.Exprf("[for c in self.%s : [c.bridge, coalesce(c.%s, 0), coalesce(c.mtu, 0)]] == %s",
			self.cards, self.vlan, tf.Tuple(wanted)),
		Message: v.refusal(cutsOff),
	}
}
