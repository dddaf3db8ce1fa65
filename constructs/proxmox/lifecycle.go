package proxmox

import (
	"fmt"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfarg"
	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
)

// remembered has a provider's expressions for what an existing VM holds. With
// ignore_changes they give the state's value at plan time, so a postcondition
// can refuse an edit before anything is touched. Any of them may fail on a VM
// that was written by hand.
type remembered struct {
	// address has the first card's address in it, with its prefix length.
	address, vmid    string
	cores, memoryMiB string
	// cards is the list of network cards, and vlan the name of a card's tag.
	cards, vlan string
}

// lifecycle keeps an existing VM's ignored arguments, and refuses those edits
// that it would be wrong to pass over in silence.
func (v vm) lifecycle(self remembered, ignored []string) tfblocks.Lifecycle {
	var pins []tfblocks.Condition
	pin := func(condition, message string) {
		pins = append(pins, tfblocks.Condition{Holds: "${" + condition + "}", Message: message})
	}
	fixed := func(what, expression, literal string) {
		pin(fmt.Sprintf("try(%s, %s) == %[2]s", expression, literal),
			fmt.Sprintf(`The %s of %s cannot change from ${try(%s, "")} to %s. Undo the edit, or rebuild the node with: terraform apply -replace=%s`,
				what, v.Name, expression, strings.Trim(literal, `"`), v.address))
	}
	fixed("address", `regex("[0-9.]{7,}", `+self.address+`)`, tf.Quote(v.Address))
	// Proxmox gives the guest the first label of the VM's name.
	label, _, _ := strings.Cut(v.Hostname, ".")
	fixed("hostname", `lower(regex("^[^.]+", self.name))`, tf.Quote(strings.ToLower(label)))
	if v.VMID != 0 {
		fixed("VMID", self.vmid, fmt.Sprint(v.VMID))
	}

	if v.AdoptedFrom != "" {
		pin(fmt.Sprintf("try(%s, %d) == %[2]d && try(%s, %d) == %[4]d", self.cores, v.Cores, self.memoryMiB, v.MemoryMiB),
			fmt.Sprintf("%s is adopted, so Terraform cannot change it to %d cores and %d MiB. Undo the edit, or first set that size in Proxmox.",
				v.Name, v.Cores, v.MemoryMiB))
	} else if !v.skipped {
		// Proxmox would replug the cards of all running VMs at once.
		pin(v.sameCards(self), fmt.Sprintf("A new bridge, VLAN or MTU could cut %s off. Undo the edit, or first make the same change to the VM in Proxmox.", v.Name))
	}
	if v.AdoptedFrom != "" || v.skipped {
		return tfblocks.Lifecycle{IgnoreChanges: "all", Postconditions: pins}
	}
	for i := range v.cards {
		ignored = append(ignored, item(self.cards, i))
	}
	return tfblocks.Lifecycle{IgnoreChanges: ignored, Postconditions: pins}
}

func (v vm) sameCards(self remembered) string {
	wanted := make([]string, len(v.cards))
	for i, card := range v.cards {
		wanted[i] = fmt.Sprintf("[%s, %d, %d]", tfarg.Operand(card.Bridge), card.VLAN, card.MTU)
	}
	return fmt.Sprintf("[for c in self.%s : [c.bridge, coalesce(c.%s, 0), coalesce(c.mtu, 0)]] == [%s]", self.cards, self.vlan, strings.Join(wanted, ", "))
}

// guards holds the VMs' lifecycle and depends_on. Beside the resources rather
// than in them, these are quicker to synthesize, and are merged with a user's.
type guards struct {
	blocks *tfblocks.Blocks
	after  []string
}

func newGuards(scope constructs.Construct, order machine.Order) guards {
	g := guards{blocks: tfblocks.New(scope, "vm-guards")}
	for _, resource := range order.After {
		g.after = append(g.after, *resource.TerraformResourceType()+"."+*resource.FriendlyUniqueId())
	}
	return g
}

func (g guards) add(v vm, self remembered, ignored []string) {
	kind, name, _ := strings.Cut(v.address, ".")
	g.blocks.Put(v.lifecycle(self, ignored), "resource", kind, name, "lifecycle")
	if len(g.after) > 0 {
		g.blocks.Put(g.after, "resource", kind, name, "depends_on")
	}
}
