package doctor

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe/usertext"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

const telmateType, bpgType = "proxmox_vm_qemu", "proxmox_virtual_environment_vm"

// storedVM is what the state remembers of a VM.
type storedVM struct {
	address, name, mac string
	vmid               int
	tainted            bool
}

func (e *exam) readState() {
	e.instances = e.State.Instances()
	for _, resource := range e.State.Resources {
		if resource.Mode != "managed" || resource.Type != telmateType && resource.Type != bpgType {
			continue
		}
		for _, instance := range resource.Instances {
			vm := storedVM{address: resource.Address(instance), tainted: instance.Status == "tainted"}
			var attributes pve.StoredVM
			err := json.Unmarshal(instance.Attributes, &attributes)
			if err == nil {
				// Telmate's ID is host/qemu/vmid, and bpg's the VMID alone.
				vm.vmid, err = strconv.Atoi(path.Base(attributes.ID))
			}
			if err != nil {
				e.Errorf("backend", "cannot read the VMID of %s in the state; put back a whole copy of the state", vm.address)
				continue
			}
			e.heldVMIDs = append(e.heldVMIDs, vm.vmid)
			if vm.name, vm.mac = attributes.Name, attributes.MACAddress(); e.isNodes(resource.Name, vm) {
				e.stored = append(e.stored, vm)
			}
		}
	}
}

// isNodes tells the VM of a node, also of one that is to leave, from others in the state.
func (e *exam) isNodes(name string, vm storedVM) bool {
	node, hasPrefix := strings.CutPrefix(name, e.Prefix)
	hasDeparture := func(role string) bool {
		_, has := e.instances[fmt.Sprintf("terraform_data.%sk3s_leave_%s[%q]", e.Prefix, role, node)]
		return has
	}
	return e.IsAlone || hasPrefix && (hasDeparture("worker") || hasDeparture("controller")) ||
		slices.ContainsFunc(e.Nodes, func(node spec.Node) bool { return e.isStoredFor(node, vm) })
}

// resourceOf is the address of a node's VM in the stack.
func (e *exam) resourceOf(node spec.Node) string {
	if e.BPG {
		return bpgType + "." + e.Prefix + node.Name
	}
	return telmateType + "." + e.Prefix + node.Name
}

// An adopted VM keeps its old address until the first apply.
func (e *exam) isStoredFor(node spec.Node, vm storedVM) bool {
	return vm.address == e.resourceOf(node) || vm.address == node.AdoptedFrom
}

// storedFor gives the VMID 0 where no state that was read holds the node.
func (e *exam) storedFor(node spec.Node) storedVM {
	if at := slices.IndexFunc(e.stored, func(vm storedVM) bool { return e.isStoredFor(node, vm) }); at >= 0 {
		return e.stored[at]
	}
	return storedVM{}
}

// checkStrangers finds guests that have taken the VMID of a deleted VM. The
// providers know a VM by that number alone, so they take the stranger for it.
func (e *exam) checkStrangers() {
	for _, vm := range e.stored {
		guest := e.guest(vm.vmid)
		if guest == nil || e.isDown(guest) {
			continue
		}
		at := slices.IndexFunc(e.Nodes, func(node spec.Node) bool { return e.isStoredFor(node, vm) })
		if at < 0 {
			if !guest.IsVM() || vm.name != "" && !isNamed(guest, vm.name) || e.hasAnotherCard(vm, guest) {
				e.reportStranger("proxmox", vm, guest)
			}
			continue
		}
		// A refresh puts the stranger's name into the state, so the description's counts.
		node := e.Nodes[at]
		switch _, field := e.poolOf(node); {
		case guest.IsVM() && isNamed(guest, node.Hostname) && (node.AdoptedFrom != "" || e.isOwn(node, guest) || !e.hasAnotherCard(vm, guest)):
		case e.addressOf(guest) == node.Address && e.isRebuilt(node):
		case e.addressOf(guest) == node.Address:
			e.Errorf(field, "%s is %s, which is named %s; name it back with: qm set %d --name %s", node.Name, guest, guest.Name, guest.VMID, node.Hostname)
		default:
			e.reportStranger(field, vm, guest)
		}
	}
}

// hasAnotherCard tells a namesake from the VM that the state remembers.
func (e *exam) hasAnotherCard(vm storedVM, guest *pveclient.Guest) bool {
	return vm.mac != "" && !strings.Contains(strings.ToLower(e.configOf(guest).text("net0")), strings.ToLower(vm.mac))
}

func (e *exam) reportStranger(field string, vm storedVM, stranger *pveclient.Guest) {
	e.strangers = append(e.strangers, vm.address)
	e.Errorf(field, "the state holds VMID %d as %s, but %s on %s has it now, and Terraform could destroy that; in the stack's folder, run: terraform state rm %s",
		vm.vmid, vm.address, stranger.Name, stranger.Node, usertext.ShellWord(vm.address))
}
