package doctor

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	api "github.com/luthermonson/go-proxmox"
)

var vmPrivileges = []string{
	"VM.Allocate", "VM.Audit", "VM.PowerMgmt", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Cloudinit",
	"VM.Config.Disk", "VM.Config.HWType", "VM.Config.Memory", "VM.Config.Network", "VM.Config.Options",
}

// at returns the account's privileges at a path, and whether each also holds
// below it.
func (e *exam) at(path string) api.Permission {
	held, known := e.held[path]
	if !known {
		held = get[api.Permissions](e, "/access/permissions?path="+url.QueryEscape(path))[path]
		e.held[path] = held
	}
	return held
}

func (e *exam) has(path, privilege string) bool {
	_, has := e.at(path)[privilege]
	return has
}

// need notes the privileges that are missing, and reports whether none is.
// Proxmox hides what an account may not use, so until then nothing can be said
// about it.
func (e *exam) need(path string, privileges ...string) bool {
	all := true
	for _, privilege := range privileges {
		if !e.has(path, privilege) {
			e.lack(path, privilege)
			all = false
		}
	}
	return all
}

func (e *exam) lack(path, privilege string) {
	if !slices.Contains(e.missing[path], privilege) {
		e.missing[path] = append(e.missing[path], privilege)
	}
}

// needOnVMs takes a privilege on all VMs, on the pool, or on each VMID.
func (e *exam) needOnVMs(privilege string) {
	if pool := e.Config.ResourcePool; bool(e.at("/vms")[privilege]) || pool != "" && e.has("/pool/"+pool, privilege) {
		return
	}
	for _, node := range e.Nodes {
		if node.VMID == 0 || !e.has(fmt.Sprint("/vms/", node.VMID), privilege) {
			e.lack("/vms", privilege)
			return
		}
	}
}

func (e *exam) checkVMPrivileges() {
	for _, privilege := range vmPrivileges {
		e.needOnVMs(privilege)
	}
	switch {
	case e.Config.GuestAgent && e.client.Major < 9:
		e.needOnVMs("VM.Monitor")
	case e.Config.GuestAgent:
		e.needOnVMs("VM.GuestAgent.Audit")
	}
	if !e.BPG {
		// Telmate asks for each VM's HA state.
		e.need("/", "Sys.Audit")
	}
	for _, node := range e.Nodes {
		for _, mapping := range node.PCIDevices {
			e.need("/mapping/pci/"+mapping, "Mapping.Use")
		}
	}
}

func (e *exam) reportPrivileges() {
	if len(e.missing) == 0 {
		return
	}
	account := e.client.Account
	grant := "--users " + account
	if strings.Contains(account, "!") {
		grant = "--tokens '" + account + "', and the same with --users for its user"
	}
	if len(get[api.Permissions](e, "/access/permissions")) == 0 {
		e.errorf("proxmox", "%s has no privileges at all; give it the role from docs/proxmox.md with: pveum acl modify / --roles ROLE %s", account, grant)
		return
	}
	for _, path := range sortedKeys(e.missing) {
		e.errorf("proxmox", "%s lacks %s on %s; grant a role with them: pveum acl modify %[3]s --roles ROLE %s",
			account, strings.Join(e.missing[path], ", "), path, grant)
	}
}
