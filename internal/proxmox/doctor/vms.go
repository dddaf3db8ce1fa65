package doctor

import (
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// findVMs tells the cluster's own VMs from others with their names or VMIDs.
func (e *exam) findVMs() {
	for _, node := range e.Nodes {
		var own pveclient.Guests
		for _, guest := range e.guests {
			sameID, sameName := guest.VMID == node.VMID, strings.EqualFold(guest.Name, node.Hostname)
			switch {
			case e.isDown(guest) && guest.IsVM() && (sameName || sameID && guest.Name == ""):
				e.reportUnchecked(node, guest)
			case e.isOwn(node, guest):
				own = append(own, guest)
			case sameID:
				e.ErrorOnce(e.vmidField(node), "%s would get the VMID %d, which %s on %s has; choose a free one", node.Name, node.VMID, guest.Name, guest.Node)
			case sameName:
				e.ErrorOnce("name", "the name %s is taken by %s, which is not at %s; rename the cluster or that VM, or take it over with cdk3s adopt",
					node.Hostname, guest, node.Address)
			}
		}
		e.checkOwn(node, own)
		e.checkHiddenVMID(node)
	}
	e.warnOfDownHosts()
}

func (e *exam) checkOwn(node spec.Node, own pveclient.Guests) {
	if len(own) == 0 {
		return
	}
	e.own[node.Name] = own[0]
	if _, field := e.poolOf(node); len(own) > 1 {
		e.ErrorOnce(field, "%s has twins: %s; keep the one that the state holds", node.Name, own)
	} else if node.VMID != 0 && own[0].VMID != node.VMID {
		e.WarnOnce(e.vmidField(node), "%s is VM %d, not %d, and a plan refuses that unless it replaces the VM; use %[2]d", node.Name, own[0].VMID, node.VMID)
	}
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
	if e.err != nil || node.VMID == 0 || slices.ContainsFunc(e.guests, func(guest *pveclient.Guest) bool { return guest.VMID == node.VMID }) {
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
