package doctor

import (
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// findVMs tells the cluster's own VMs from others with their names, addresses
// or VMIDs.
func (e *exam) findVMs() {
	for _, node := range e.Nodes {
		var own pveclient.Guests
		held := e.storedFor(node).vmid
		for _, guest := range e.guests {
			switch {
			case e.isOwn(node, guest) && !e.isDown(guest):
				own = append(own, guest)
			case guest.VMID == held:
				e.checkHeld(node, guest)
			default:
				e.checkOther(node, guest)
			}
		}
		e.checkOwn(node, own)
		e.checkHiddenVMID(node)
	}
	e.warnOfDownHosts()
	e.warnOfUnnamedClones()
}

// checkHeld takes a guest that the state holds as the node's VM, though it does
// not look like it. checkStrangers has said what to do about another name.
func (e *exam) checkHeld(node spec.Node, guest *pveclient.Guest) {
	switch _, field := e.poolOf(node); {
	case e.isDown(guest):
		e.reportUnchecked(node, guest)
	case e.storedFor(node).tainted && e.isHalfMade(node, guest):
		e.Warnf(field, "%s is half made, and the next apply replaces it", guest)
	case e.isRebuilt(node), slices.Contains(e.strangers, e.storedFor(node).address) && isNamed(guest, node.Hostname):
	case node.AdoptedFrom == "" && guest.IsVM() && isNamed(guest, node.Hostname):
		e.Errorf(field, "%s is %s, which is not at %s, and a node's address cannot change; undo the change, in the description or in Proxmox", node.Name, guest, node.Address)
	case guest.VMID == node.VMID && e.addressOf(guest) != node.Address:
		e.reportVMID(node, guest)
	}
}

// checkOther takes a guest that is not known to be the node's.
func (e *exam) checkOther(node spec.Node, guest *pveclient.Guest) {
	sameID, sameName := guest.VMID == node.VMID, strings.EqualFold(guest.Name, node.Hostname)
	switch {
	case e.isDown(guest) && guest.IsVM() && (isNamed(guest, node.Hostname) || sameID && guest.Name == ""):
		e.reportUnchecked(node, guest)
	case e.isHalfMade(node, guest):
		e.reportHalfMade(node, guest)
	case sameName:
		e.Errorf("name", "the name %s is taken by %s, which is not at %s%s; rename the cluster or that VM, or take it over with cdk3s adopt",
			node.Hostname, guest, node.Address, e.heldNote(node))
	case sameID:
		e.reportVMID(node, guest)
	case e.hasAddress(guest, node.Address):
		e.reportAddress(node, guest)
	}
}

func (e *exam) reportVMID(node spec.Node, guest *pveclient.Guest) {
	remedy := "choose a free one"
	if !e.State.Exists {
		remedy += ", and if the state holds that VMID, first run: terraform state rm " + e.resourceOf(node)
	}
	e.Errorf(e.vmidField(node), "%s would get the VMID %d, which %s on %s has; %s", node.Name, node.VMID, guest.Name, guest.Node, remedy)
}

// reportUnchecked takes the VM for the node's, so that it does not count as one to make.
func (e *exam) reportUnchecked(node spec.Node, guest *pveclient.Guest) {
	report := e.ErrorOnce
	if node.Skipped {
		report = e.WarnOnce
	}
	_, field := e.poolOf(node)
	report(field, "cannot check VM %d, which %s may have, since host %s is offline; start that host", guest.VMID, node.Name, guest.Node)
	e.own[node.Name] = guest
	e.First(downHost, guest.Node)
}

// downHost is the cause of all findings about one host that is down.
const downHost = "down"

func (e *exam) warnOfDownHosts() {
	for _, guest := range e.guests {
		if e.isDown(guest) && guest.IsVM() && e.First(downHost, guest.Node) {
			e.Warnf("proxmox", "host %s is offline, so its VMs were not checked for the nodes' names and addresses", guest.Node)
		}
	}
}

func (e *exam) checkHiddenVMID(node spec.Node) {
	if e.err != nil || node.VMID == 0 || e.Plan.dropsVM(node.VMID) || e.guest(node.VMID) != nil {
		return
	}
	var taken bool
	if taken, e.err = e.client.IsTaken(e.ctx, node.VMID); taken {
		e.ErrorOnce(e.vmidField(node), "%s would get the VMID %d, which a VM has that %s may not see; choose a free one", node.Name, node.VMID, e.client.Account)
	}
}

func (e *exam) vmidField(node spec.Node) string {
	pool, field := e.poolOf(node)
	if pool.Nodes[node.Name].VMID != 0 {
		return field + ".nodes." + node.Name + ".vmid"
	}
	return field + ".firstVMID"
}
