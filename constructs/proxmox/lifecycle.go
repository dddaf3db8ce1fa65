package proxmox

import (
	"strings"

	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfarg"
)

// remembered has a provider's expressions for what an existing VM holds. Any of
// them may fail on a VM that was written by hand.
type remembered struct {
	// address has the first card's address in it, with its prefix length.
	address, vmid    tf.Expr
	cores, memoryMiB tf.Expr
	// cards is the list of network cards, and vlan the name of a card's tag.
	cards, vlan tf.Expr
}

// lifecycle keeps an existing VM's ignored arguments, and refuses those edits
// that it would be wrong to pass over in silence.
func (v vm) lifecycle(self remembered, ignored []string) tf.Lifecycle {
	name := tf.Text(v.Name)
	rebuild := tf.Templatef(". Undo the edit, or rebuild the node with: terraform apply -replace=%s", v.address)
	// Proxmox gives the guest the first label of the VM's name.
	label, _, _ := strings.Cut(strings.ToLower(v.Hostname), ".")
	checks := []tf.Condition{
		tf.Pin{What: "The address of " + name, Was: tf.Exprf(`regex("[0-9.]{7,}", %s)`, self.address), Now: tf.Text(v.Address), Remedy: rebuild}.Postcondition(),
		tf.Pin{What: "The hostname of " + name, Was: `lower(regex("^[^.]+", self.name))`, Now: tf.Text(label), Remedy: rebuild}.Postcondition(),
	}
	if v.VMID != 0 {
		checks = append(checks, tf.Pin{What: "The VMID of " + name, Was: self.vmid, Now: tf.Number(v.VMID), Remedy: rebuild}.Postcondition())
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

func (v vm) sameSize(self remembered) tf.Condition {
	cores, memory := tf.Number(v.Cores), tf.Number(v.MemoryMiB)
	return tf.Condition{
		Holds: tf.Exprf("try(%s, %s) == %[2]s && try(%s, %s) == %[4]s", self.cores, cores, self.memoryMiB, memory),
		Message: tf.Templatef("%s is adopted, so Terraform cannot change it to %s cores and %s MiB. Undo the edit, or first set that size in Proxmox.",
			tf.Text(v.Name), cores, memory),
	}
}

// sameCards keeps Proxmox from replugging the cards of all running VMs at once.
func (v vm) sameCards(self remembered) tf.Condition {
	wanted := make([]tf.Expr, len(v.cards))
	for i, card := range v.cards {
		wanted[i] = tf.Exprf("[%s, %s, %s]", tfarg.Operand(card.Bridge), tf.Number(card.VLAN), tf.Number(card.MTU))
	}
	return tf.Condition{
		Holds:   tf.Exprf("[for c in self.%s : [c.bridge, coalesce(c.%s, 0), coalesce(c.mtu, 0)]] == %s", self.cards, self.vlan, tf.Tuple(wanted)),
		Message: tf.Templatef("A new bridge, VLAN or MTU could cut %s off. Undo the edit, or first make the same change to the VM in Proxmox.", tf.Text(v.Name)),
	}
}
