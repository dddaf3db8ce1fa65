package adopt

import (
	"encoding/json"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

// bpgVM has the attributes of proxmox_virtual_environment_vm. A clone lacks
// the blocks that it inherits from its template.
type bpgVM struct {
	Name     string
	NodeName string `json:"node_name"`
	VMID     int    `json:"vm_id"`
	PoolID   string `json:"pool_id"`
	Tags     []string
	Started  *bool
	Template bool
	Agent    []struct{ Enabled bool }
	Clone    []struct {
		VMID     int    `json:"vm_id"`
		NodeName string `json:"node_name"`
	}

	CPU []struct {
		Cores, Sockets int
		Type           string
	}
	Memory    []struct{ Dedicated int }
	BootOrder []string `json:"boot_order"`
	Disk      []struct {
		Interface   string
		Size        int
		DatastoreID string `json:"datastore_id"`
		FileFormat  string `json:"file_format"`
	}
	NetworkDevice []struct {
		Bridge string
		VLAN   int `json:"vlan_id"`
		MTU    int
	} `json:"network_device"`
	HostPCI []struct{}

	Initialization []struct {
		IPConfig []struct {
			IPv4 []struct{ Address, Gateway string }
		} `json:"ip_config"`
		UserAccount []struct {
			Username string
			Keys     []string
		} `json:"user_account"`
		DNS []struct {
			Domain  string
			Servers []string
		}
	}
}

func readBPG(v *vm) error {
	var b bpgVM
	if err := json.Unmarshal(v.attributes, &b); err != nil {
		return err
	}
	v.name, v.host, v.vmid = b.Name, b.NodeName, b.VMID
	v.templateID, v.templateHost = first(b.Clone).VMID, first(b.Clone).NodeName
	v.resourcePool, v.guestAgent, v.tags = b.PoolID, first(b.Agent).Enabled, b.Tags
	v.stopped, v.isTemplate = b.Started != nil && !*b.Started, b.Template
	v.passthrough = len(b.HostPCI) > 0

	cpu := first(b.CPU)
	v.cores, v.cpuType, v.memoryMiB = cpu.Cores*max(cpu.Sockets, 1), cpu.Type, first(b.Memory).Dedicated
	for _, d := range b.Disk {
		// A disk that is passed through has no storage.
		if d.DatastoreID != "" && d.Size > 0 {
			v.disks = append(v.disks, disk{slot: d.Interface, storage: d.DatastoreID, format: d.FileFormat, sizeGiB: d.Size})
		}
	}
	v.orderDisks(b.BootOrder)
	for _, card := range b.NetworkDevice {
		v.cards = append(v.cards, spec.NIC{Bridge: card.Bridge, VLAN: card.VLAN, MTU: card.MTU})
	}

	cloudInit := first(b.Initialization)
	address, account, dns := first(first(cloudInit.IPConfig).IPv4), first(cloudInit.UserAccount), first(cloudInit.DNS)
	v.ip, v.gateway = address.Address, address.Gateway
	v.user, v.keys = account.Username, strings.Split(strings.Join(account.Keys, "\n"), "\n")
	v.dns, v.searchDomain = dns.Servers, strings.TrimSpace(dns.Domain)
	return nil
}
