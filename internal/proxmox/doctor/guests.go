package doctor

import (
	"slices"
	"strings"

	api "github.com/luthermonson/go-proxmox"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// vmConfig is a VM's settings, where Proxmox mixes strings and numbers.
type vmConfig map[string]any

func (c vmConfig) text(key string) string {
	text, _ := c[key].(string)
	return text
}

func (c vmConfig) isOn(key string) bool { return c[key] == 1.0 }

func (c vmConfig) option(key, name string) string { return option(c.text(key), name) }

// option reads one part of a setting such as ip=192.0.2.1/24,gw=192.0.2.254.
func option(setting, name string) string {
	for part := range strings.SplitSeq(setting, ",") {
		if value, ok := strings.CutPrefix(part, name+"="); ok {
			return value
		}
	}
	return ""
}

// cloudInitSlot is empty for a VM without that drive.
func (c vmConfig) cloudInitSlot() string {
	for slot := range c {
		if driveSlot.MatchString(slot) && strings.Contains(c.text(slot), "cloudinit") {
			return slot
		}
	}
	return ""
}

// configOf is empty for a container, and for a VM whose host is down.
func (e *exam) configOf(guest *pveclient.Guest) vmConfig {
	config, known := e.configs[guest.VMID]
	if !known && guest.IsVM() && !e.isDown(guest) {
		config = get[vmConfig](e, guest.Path()+"/config", "digest")
		e.configs[guest.VMID] = config
	}
	return config
}

func (e *exam) isDown(guest *pveclient.Guest) bool { return e.hosts[guest.Node] == nil }

// addressOf is empty unless cloud-init gives the VM's first card a fixed address.
func (e *exam) addressOf(guest *pveclient.Guest) string {
	if address, _, isFixed := strings.Cut(e.configOf(guest).option("ipconfig0", "ip"), "/"); isFixed {
		return address
	}
	return ""
}

func (e *exam) readGuests() {
	e.guests = get[pveclient.Guests](e, "/cluster/resources?type=vm", "vmid", "node", "type")
	e.guests = slices.DeleteFunc(e.guests, func(guest *pveclient.Guest) bool { return e.Plan.dropsVM(guest.VMID) })
	for _, guest := range e.guests {
		if guest.Name == "" {
			config := e.configOf(guest)
			guest.Name, guest.Template = config.text("name"), api.IntOrBool(config.isOn("template"))
		}
	}
}

// guest is nil for a VMID that is free, or hidden from the account.
func (e *exam) guest(vmid int) *pveclient.Guest {
	if at := slices.IndexFunc(e.guests, func(guest *pveclient.Guest) bool { return guest.VMID == vmid }); at >= 0 {
		return e.guests[at]
	}
	return nil
}

// isNamed leaves domains out, as the guest's hostname does.
func isNamed(guest *pveclient.Guest, hostname string) bool {
	has, _, _ := strings.Cut(guest.Name, ".")
	wanted, _, _ := strings.Cut(hostname, ".")
	return strings.EqualFold(has, wanted)
}

// isOwn goes by name and address. An adopted VM may get its address in any way.
func (e *exam) isOwn(node spec.Node, guest *pveclient.Guest) bool {
	switch {
	case !guest.IsVM() || bool(guest.Template) || !isNamed(guest, node.Hostname):
		return false
	case node.AdoptedFrom != "":
		return guest.VMID == node.VMID || node.VMID == 0 && strings.EqualFold(guest.Name, node.Hostname)
	}
	return e.addressOf(guest) == node.Address
}
