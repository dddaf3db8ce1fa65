package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// checkOwn takes the VMs that have a node's name and address. An apply that is
// killed before it saves a VM leaves one, and the next apply makes its twin.
func (e *exam) checkOwn(node spec.Node, own pveclient.Guests) {
	if len(own) == 0 {
		return
	}
	held := slices.IndexFunc(own, func(vm *pveclient.Guest) bool { return vm.VMID == e.storedFor(node).vmid })
	vm := own[max(held, 0)]
	e.own[node.Name] = vm
	switch _, field := e.poolOf(node); {
	case len(own) > 1:
		e.Errorf(field, "%s has twins: %s; %s", node.Name, own, e.remedyForTwins(node, own, held))
	case held < 0 && e.State.Exists && node.AdoptedFrom != "":
		e.Errorf(field, "the state does not hold %s as %s, so an apply would make a new VM beside it; copy the adopted state there first", vm, node.AdoptedFrom)
	case held < 0 && e.State.Exists:
		e.Errorf(field, "%s has the name and address of %s, but the state does not hold it, so an apply would make it again; "+
			"put back a state that does or, if it holds nothing you need, remove it with: qm stop %d && qm destroy %[3]d", vm, node.Name, vm.VMID)
	case node.VMID != 0 && vm.VMID != node.VMID:
		e.Warnf(e.vmidField(node), "%s is VM %d, not %d, and a plan refuses that unless it replaces the VM; use %[2]d", node.Name, vm.VMID, node.VMID)
	}
}

// remedyForTwins destroys nothing at once: k3s is on whichever answered SSH.
func (e *exam) remedyForTwins(node spec.Node, twins pveclient.Guests, held int) string {
	const then = "and destroy a twin only once the node is Ready without it"
	switch {
	case !e.State.Exists:
		return fmt.Sprintf("see which the state holds with: terraform state show %s; then shut down the rest, %s", e.resourceOf(node), then)
	case held < 0:
		return "the state holds none of them, so an apply would make one more; put back a state that holds one, or remove them all if they hold nothing you need"
	}
	var commands []string
	for i, twin := range twins {
		if i != held {
			commands = append(commands, fmt.Sprint("qm shutdown ", twin.VMID))
		}
	}
	return fmt.Sprintf("the state holds VM %d, so shut down the rest (%s), %s", twins[held].VMID, strings.Join(commands, ", "), then)
}

// heldNote says which VM is the node's, in a finding about another.
func (e *exam) heldNote(node spec.Node) string {
	if vmid := e.storedFor(node).vmid; vmid != 0 {
		return fmt.Sprintf(" (the state holds VM %d)", vmid)
	}
	return ""
}

// isUnnamedClone is true from the start of a clone until it has copied a disk.
func isUnnamedClone(config vmConfig) bool {
	return config.text("lock") == "clone" && config.text("name") == ""
}

// isHalfMade finds a clone that has not yet got the node's settings.
func (e *exam) isHalfMade(node spec.Node, guest *pveclient.Guest) bool {
	if !guest.IsVM() || bool(guest.Template) || node.AdoptedFrom != "" {
		return false
	}
	if strings.EqualFold(guest.Name, node.Hostname) {
		return guest.Lock == "clone" || guest.Status != "running" && e.addressOf(guest) == ""
	}
	return guest.VMID == node.VMID && isUnnamedClone(e.configOf(guest))
}

func (e *exam) reportHalfMade(node spec.Node, clone *pveclient.Guest) {
	remedy := fmt.Sprintf("if it holds nothing of yours, remove it with: qm destroy %d", clone.VMID)
	if clone.Lock != "" {
		remedy = fmt.Sprintf("once no task works on it, remove it with: qm unlock %d && qm destroy %[1]d", clone.VMID)
	}
	_, field := e.poolOf(node)
	e.Errorf(field, "%s looks like a half-made clone for %s%s; %s", clone, node.Name, e.heldNote(node), remedy)
	e.First("clone", clone.Path())
}

func (e *exam) warnOfUnnamedClones() {
	for _, guest := range e.guests {
		if guest.Lock == "clone" && isUnnamedClone(e.configOf(guest)) && e.First("clone", guest.Path()) {
			e.Warnf("proxmox", "%s is a clone that has no name yet; if an apply was killed, run the doctor again once the clone's task has ended", guest)
		}
	}
}

// hasAddress is false for a VM that could never answer at the address.
func (e *exam) hasAddress(guest *pveclient.Guest, address string) bool {
	return !bool(guest.Template) && e.addressOf(guest) == address && e.configOf(guest).text("net0") != ""
}

// reportAddress only warns of a VM that is off, or may be on another network.
func (e *exam) reportAddress(node spec.Node, guest *pveclient.Guest) {
	config, report := e.configOf(guest), e.Warnf
	// Without a tag it is 0, as in the description.
	vlan, _ := strconv.Atoi(config.option("net0", "tag"))
	if guest.Status == "running" && config.option("net0", "bridge") == e.Config.Bridge && vlan == cmp.Or(node.VLAN, e.Config.VLAN) {
		report = e.Errorf
	}
	_, field := e.poolOf(node)
	report(field, "%s, named %s, has the address %s of %s%s; give one of them another, or keep that VM off the nodes' network",
		guest, guest.Name, node.Address, node.Name, e.heldNote(node))
}
