package doctor

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe"
	"github.com/cdk3s/cdk3s/internal/describe/usertext"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

type replicationJob struct {
	ID    string
	Guest int
}

// checkSetByHand finds what a person has set in Proxmox, and an apply would undo or fail on.
func (e *exam) checkSetByHand() {
	var jobs []replicationJob
	if !e.BPG {
		jobs = get[[]replicationJob](e, "/cluster/replication", "id", "guest")
	}
	for _, node := range e.Nodes {
		vm := e.own[node.Name]
		if vm == nil {
			continue
		}
		e.checkDeletable(vm, jobs)
		if e.isRebuilt(node) && e.configOf(vm).isOn("protection") {
			e.reportUndeletable(vm, "%s is protected; to rebuild %s, first run: qm set %d --protection 0", vm, node.Name, vm.VMID)
		}
		if takesEdits(node) && !e.isRebuilt(node) {
			_, field := e.poolOf(node)
			e.checkHAGroup(vm)
			e.checkCards(node, vm, field)
			e.checkUnguardedDisks(node, vm, field)
			e.checkDataSlots(node, vm, field)
		}
	}
	for _, stored := range e.stored {
		if vm := e.guest(stored.vmid); vm != nil && !slices.ContainsFunc(e.Nodes, func(node spec.Node) bool { return e.isStoredFor(node, stored) }) {
			e.checkLeaving(stored, vm, jobs)
		}
	}
}

// checkLeaving takes a VM that the state holds and the description does not.
func (e *exam) checkLeaving(stored storedVM, vm *pveclient.Guest, jobs []replicationJob) {
	if e.isDown(vm) {
		e.Warnf("proxmox", "%s is no longer described, and cannot be deleted while its host is down; to go on without that, run: terraform state rm %s",
			vm, usertext.ShellWord(stored.address))
		return
	}
	if !vm.IsVM() || !isNamed(vm, stored.name) {
		return // checkStrangers has it.
	}
	e.checkDeletable(vm, jobs)
	if e.configOf(vm).isOn("protection") {
		e.reportUndeletable(vm, "%s is no longer described, but it is protected; if it is to go, first run: qm set %d --protection 0", vm, vm.VMID)
	}
}

// checkDeletable warns early, since a node has left the cluster by the time its
// VM is deleted. bpg has Proxmox remove these entries with the VM.
func (e *exam) checkDeletable(vm *pveclient.Guest, jobs []replicationJob) {
	const warning = "Telmate cannot delete %s, which %s; before you remove or rebuild its node, run: %s"
	if e.failsOnHA(vm) {
		e.reportUndeletable(vm, warning, vm, "is under HA", fmt.Sprint("ha-manager remove vm:", vm.VMID))
	}
	for _, job := range jobs {
		if job.Guest == vm.VMID {
			e.reportUndeletable(vm, warning, vm, "is replicated", "pvesr delete "+job.ID)
		}
	}
}

func (e *exam) failsOnHA(vm *pveclient.Guest) bool {
	return !e.BPG && vm.HAState != "" && !e.has("/", "Sys.Console")
}

// checkHAGroup is for Proxmox 8. Telmate does not read the group, so each update tries to remove it.
func (e *exam) checkHAGroup(vm *pveclient.Guest) {
	if !e.failsOnHA(vm) || !e.has("/", "Sys.Audit") {
		return
	}
	if group := get[struct{ Group string }](e, fmt.Sprint("/cluster/ha/resources/vm:", vm.VMID), "sid").Group; group != "" {
		e.Warnf("proxmox", "each of Telmate's changes to a VM in an HA group ends in a 403; take %s out of the HA group %s for the apply", vm, group)
	}
}

func (e *exam) checkCards(node spec.Node, vm *pveclient.Guest, field string) {
	for _, key := range describe.SortedKeys(e.configOf(vm)) {
		if card := cardKey.FindStringSubmatch(key); card != nil {
			if number, _ := strconv.Atoi(card[1]); number > len(node.ExtraNICs) {
				e.Warnf(field, "%s has the NIC %s, which an apply removes; to keep it, add it to extraNICs", node.Name, key)
			}
		}
	}
}
