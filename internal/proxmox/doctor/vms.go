package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/luthermonson/go-proxmox"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

// vmConfig is a VM's settings, where Proxmox mixes strings and numbers.
type vmConfig map[string]any

func (c vmConfig) text(key string) string {
	text, _ := c[key].(string)
	return text
}

// configOf is empty for a container, and for a VM whose host is down.
func (e *exam) configOf(guest *api.ClusterResource) vmConfig {
	config, known := e.configs[guest.VMID]
	if !known && guest.Type == "qemu" && e.hosts[guest.Node] != nil {
		config = get[vmConfig](e, fmt.Sprintf("/nodes/%s/qemu/%d/config", guest.Node, guest.VMID))
		e.configs[guest.VMID] = config
	}
	return config
}

// findVMs tells the cluster's own VMs from others with their names or VMIDs.
func (e *exam) findVMs() {
	e.guests = get[api.ClusterResources](e, "/cluster/resources?type=vm")
	for _, guest := range e.guests {
		if guest.Name == "" {
			// The list takes some seconds to learn a new VM's name.
			guest.Name = e.configOf(guest).text("name")
		}
	}
	for _, node := range e.Nodes {
		visible := false
		for _, guest := range e.guests {
			sameID, sameName := guest.VMID == uint64(node.VMID), strings.EqualFold(guest.Name, node.Hostname)
			visible = visible || sameID
			switch {
			case (sameID || sameName) && e.isOwn(node, guest):
				e.own[node.Name] = guest
			case sameID:
				e.ErrorOnce(e.vmidField(node), "%s would get the VMID %d, which %s on %s has; choose a free one", node.Name, node.VMID, guest.Name, guest.Node)
			case sameName:
				e.ErrorOnce("name", "the name %s is taken by VM %d on %s, which is not at %s; rename the cluster or that VM, or take it over with cdk3s adopt",
					node.Hostname, guest.VMID, guest.Node, node.Address)
			}
		}
		if node.VMID != 0 && !visible && e.isTaken(node.VMID) {
			e.ErrorOnce(e.vmidField(node), "%s would get the VMID %d, which a VM has that %s may not see; choose a free one", node.Name, node.VMID, e.client.Account)
		}
	}
}

// isOwn goes by name and address, since the doctor reads no state.
func (e *exam) isOwn(node spec.Node, guest *api.ClusterResource) bool {
	label, _, _ := strings.Cut(guest.Name, ".")
	switch {
	case guest.Type != "qemu" || !strings.EqualFold(guest.Name, node.Hostname) && !strings.EqualFold(label, node.Hostname):
		return false
	case node.AdoptedFrom != "" || e.hosts[guest.Node] == nil:
		return node.VMID == 0 || guest.VMID == uint64(node.VMID)
	}
	return slices.ContainsFunc(strings.Split(e.configOf(guest).text("ipconfig0"), ","), func(part string) bool {
		return strings.HasPrefix(part, "ip="+node.Address+"/")
	})
}

func (e *exam) isTaken(vmid int) bool {
	if e.err != nil {
		return false
	}
	get[any](e, fmt.Sprint("/cluster/nextid?vmid=", vmid))
	taken := errors.Is(e.err, api.ErrBadRequest)
	if taken {
		e.err = nil
	}
	return taken
}

func (e *exam) vmidField(node spec.Node) string {
	pool, field := e.poolOf(node)
	if pool.Nodes[node.Name].VMID != 0 {
		return field + ".nodes." + node.Name + ".vmid"
	}
	return field + ".firstVMID"
}

// checkGrownDisks finds disks that were grown in Proxmox. No plan can tell that
// from a wish to grow them.
func (e *exam) checkGrownDisks() {
	outcome := "Telmate would swap it for a blank one"
	if e.BPG {
		outcome = "the apply would fail"
	}
	for _, node := range e.Nodes {
		vm := e.own[node.Name]
		if vm == nil || node.AdoptedFrom != "" {
			continue
		}
		for i, disk := range disksOf(node) {
			size := sizeGiB(e.configOf(vm).text(fmt.Sprint("scsi", i)))
			if size <= disk.SizeGiB {
				continue
			}
			field := e.diskGiBField(node)
			if i > 0 {
				field = e.fieldOf(node, fmt.Sprintf("dataDisks[%d].sizeGiB", i-1), func(o spec.Override) bool { return o.DataDisks != nil })
			}
			e.ErrorOnce(field, "scsi%d of %s has %d GiB, more than %d, and %s; use at least %[3]d", i, node.Name, size, disk.SizeGiB, outcome)
		}
	}
}

// disksOf lists a node's disks from scsi0 on.
func disksOf(node spec.Node) []spec.DataDisk {
	return slices.Concat([]spec.DataDisk{{SizeGiB: node.DiskGiB, Storage: node.Storage}}, node.DataDisks)
}

func (e *exam) diskGiBField(node spec.Node) string {
	return e.fieldOf(node, "diskGiB", func(o spec.Override) bool { return o.DiskGiB != 0 })
}
