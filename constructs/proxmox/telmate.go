package proxmox

import (
	"slices"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/generated/telmate/provider"
	"github.com/cdk3s/cdk3s/generated/telmate/vmqemu"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfarg"
	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
)

// Telmate makes each VM as a proxmox_vm_qemu of the provider telmate/proxmox.
func Telmate(config Config) machine.Maker { return telmate{config.withDefaults()} }

// TelmateVM returns a node's resource, for settings that Config lacks. It is
// nil if another maker made the node.
func TelmateVM(node machine.Machine) *vmqemu.VmQemu {
	resource, _ := node.Resource.(*vmqemu.VmQemu)
	return resource
}

type telmate struct{ config Config }

const (
	telmateAddress    = `regex("[0-9.]{7,}", regex("ip=[^,]+", self.ipconfig0))`
	telmateMACAddress = "network[0].macaddr"
	telmateUUID       = "smbios[0].uuid"
)

var telmateAttributes = attributes{
	address: telmateAddress, vmid: "self.vmid",
	ipv6Address: `regex("ip6=([^,/]+)", self.ipconfig0)[0]`, macAddress: telmateMACAddress,
	cores:     "try(self.cpu[0].cores * self.cpu[0].sockets, self.cores * max(self.sockets, 1))",
	memoryMiB: "self.memory",
	cards:     "network", vlan: "tag",
}

var telmateAlwaysIgnored = []string{
	// These would replace or migrate the VM.
	"clone", "clone_id", "full_clone", "vmid", "target_node", "cicustom", "efidisk",
	// These would make cloud-init take it for a new machine.
	"name", "ciuser", "ciupgrade", "sshkeys", "ipconfig0", "nameserver", "searchdomain",
	// These are the administrator's to set in Proxmox.
	"startup_shutdown", "hagroup",
}

func (telmate) Name() string { return telmateDialect.Name }

func (t telmate) Guards() machine.Guards {
	return machine.Guards{
		Address: telmateAddress, MACAddress: telmateMACAddress, Host: "current_node",
		Site:  telmateDialect.site(t.config),
		Marks: telmateDialect.markGuards(telmateMACAddress, telmateUUID),
		Disks: &machine.DiskGuards{
			Attributes: telmateDiskAttributes, Swaps: pve.Telmate.RewritesDisks,
			ATA: &machine.ATAGuards{Declared: declaresATA, UnknownAtStart: "ssh_host"},
		},
	}
}

func (t telmate) Place(cluster spec.Resolved) ([]spec.Node, spec.Problems) {
	return place(telmateDialect, t.config, cluster)
}

func (t telmate) Make(scope constructs.Construct, order machine.Order) (machine.Group, error) {
	configured, err := telmateDialect.provider(scope, t.config, order,
		func(id *string, s providerSettings) cdktf.TerraformProvider {
			return provider.NewProxmoxProvider(scope, id, &provider.ProxmoxProviderConfig{
				Alias: s.alias, PmApiUrl: s.endpoint, PmTlsInsecure: s.insecure,
				PmParallel: tfarg.Number(pve.ParallelClones),
				// The check demands privileges that no call needs, such as Sys.Console.
				PmMinimumPermissionCheck: new(false),
			})
		})
	if err != nil {
		return machine.Group{}, err
	}
	var group machine.Group
	_, group.TokenRules = telmateDialect.check(t.config, order.Resolved)
	guards, after := map[tf.Address]tfblocks.Guard{}, tfblocks.Addresses(order.After)
	for _, node := range order.Nodes {
		v := telmateDialect.vmOf(t.config, order, node)
		arguments := t.arguments(order, v)
		arguments.Provider = configured
		resource := vmqemu.NewVmQemu(scope, v.constructID(), arguments)
		guard := telmateDialect.guard(t.config, order, v, resource, telmateAttributes, t.ignored(v))
		guard.DependsOn = after
		guard.IgnoredUnlessSet = map[string]func() bool{
			"protection": isSet(resource.ProtectionInput), notesArgument: func() bool { return hasOwnNotes(resource) },
			"smbios": isSet(resource.SmbiosInput),
		}
		if !v.UEFI {
			guard.IgnoredUnlessSet["bios"] = isSet(resource.BiosInput)
		}
		guard.Dynamic = map[string]tfblocks.Late{"disk": func(overrides tfblocks.Overrides) tf.Dynamic {
			return freeSlots(resource, overrides)
		}}
		guards[v.address] = guard
		group.Machines = append(group.Machines, v.machine(resource, tf.Exprf("%s.%s", v.address, tf.Expr(telmateUUID))))
	}
	tfblocks.AddGuards(scope, "guards", guards)
	telmateDialect.addRefusals(scope, order)
	t.config.addSection(scope, order)
	return group, nil
}

// hasOwnNotes also counts the deprecated desc, which cannot stand beside description.
func hasOwnNotes(resource *vmqemu.VmQemu) bool {
	return resource.DescriptionInput() != nil ||
		resource.DescInput() != nil //nolint:staticcheck // Programs may use it.
}

func (t telmate) ignored(v vm) []string {
	ignored := slices.Clone(telmateAlwaysIgnored)
	if !t.config.HA {
		ignored = append(ignored, "hastate")
	}
	if v.UEFI {
		// A system that was installed under one firmware may not start under the other.
		ignored = append(ignored, "bios", "machine")
	}
	return append(ignored, t.ignoredOfDisks(v)...)
}

// arguments declares every device, since Telmate deletes the others, even the
// template's cloud-init drive.
func (t telmate) arguments(order machine.Order, v vm) *vmqemu.VmQemuConfig {
	network := order.Cluster.Network
	c := &vmqemu.VmQemuConfig{
		Name:       tfarg.Text(v.Hostname),
		Vmid:       tfarg.Number(v.VMID),
		TargetNode: tfarg.Text(v.Host),
		CloneId:    tfarg.Number(v.Template),
		FullClone:  new(true),
		Pool:       tfarg.Text(t.config.ResourcePool),
		Tags:       tfarg.Text(strings.Join(v.tags, ";")),

		Protection:              t.config.protection(v),
		VmState:                 new("running"),
		StartAtNodeBoot:         t.config.StartOnBoot,
		AutomaticReboot:         new(false),
		AutomaticRebootSeverity: new("warning"),
		// The provider has already waited for each task when these sleeps start.
		CloneWait:      new(0.0),
		AdditionalWait: new(0.0),

		Cpu:     &vmqemu.VmQemuCpu{Cores: tfarg.Number(v.Cores), Type: tfarg.Text(v.CPUType)},
		Memory:  tfarg.Number(v.MemoryMiB),
		Balloon: tfarg.Number(v.MinMemoryMiB),
		Scsihw:  new(telmateSCSIController(v)),
		Boot:    new("order=" + pve.BootDisk),
		Disk:    t.disks(v),
		Network: t.cards(v),
		Pci:     telmatePCI(v),
		Usb:     telmateUSB(v),
		// Resized Debian and Ubuntu images panic without a serial port.
		Serial: &[]*vmqemu.VmQemuSerial{{Id: new(0.0)}},

		Ciuser:       tfarg.Text(order.Cluster.SSH.User),
		Sshkeys:      tfarg.String(tf.Exprf(`join("\n", %s)`, tf.Expr(order.PublicKeys))),
		Ciupgrade:    new(false),
		Ipconfig0:    tfarg.Text("ip=" + v.cards[0].FirstAddress + ",gw=" + v.gateway),
		Nameserver:   tfarg.Text(strings.Join(network.DNS, " ")),
		Searchdomain: tfarg.Text(network.SearchDomain),
	}
	if v.ipv6 != "" {
		*c.Ipconfig0 += ",ip6=" + v.ipv6 + ",gw6=" + v.ipv6Gateway
	}
	if v.UEFI {
		c.Bios, c.Machine, c.Efidisk = new("ovmf"), new("q35"),
			&[]*vmqemu.VmQemuEfidisk{{Storage: tfarg.Text(v.Storage), Efitype: new("4m")}}
	}
	if t.config.HA {
		c.Hastate = new("started")
	}
	if t.config.GuestAgent {
		c.Agent = tfarg.Number(1)
	}
	addresses := []**string{
		&c.Ipconfig1, &c.Ipconfig2, &c.Ipconfig3, &c.Ipconfig4, &c.Ipconfig5, &c.Ipconfig6, &c.Ipconfig7, &c.Ipconfig8,
		&c.Ipconfig9, &c.Ipconfig10, &c.Ipconfig11, &c.Ipconfig12, &c.Ipconfig13, &c.Ipconfig14, &c.Ipconfig15,
	}
	for i, nic := range v.ExtraNICs {
		if nic.FirstAddress != "" {
			*addresses[i] = tfarg.Text("ip=" + nic.FirstAddress)
		}
	}
	return c
}

func (t telmate) cards(v vm) *[]*vmqemu.VmQemuNetwork {
	cards := make([]*vmqemu.VmQemuNetwork, len(v.cards))
	for i, card := range v.cards {
		cards[i] = &vmqemu.VmQemuNetwork{
			Id: new(float64(i)), Model: new("virtio"), Bridge: tfarg.Text(card.Bridge), Tag: tfarg.Number(card.VLAN),
			Mtu: tfarg.Number(card.MTU),
		}
	}
	cards[0].Macaddr = tfarg.Text(v.MACAddress)
	if t.config.Firewall {
		cards[0].Firewall = new(true)
	}
	return &cards
}

func telmatePCI(v vm) *[]*vmqemu.VmQemuPci {
	if len(v.PCIDevices) == 0 {
		return nil
	}
	devices := make([]*vmqemu.VmQemuPci, len(v.PCIDevices))
	for i, mapping := range v.PCIDevices {
		devices[i] = &vmqemu.VmQemuPci{Id: new(float64(i)), MappingId: tfarg.Text(mapping), Pcie: v.pciExpress()}
	}
	return &devices
}

func telmateUSB(v vm) *[]*vmqemu.VmQemuUsb {
	if len(v.USBDevices) == 0 {
		return nil
	}
	devices := make([]*vmqemu.VmQemuUsb, len(v.USBDevices))
	for i, mapping := range v.USBDevices {
		devices[i] = &vmqemu.VmQemuUsb{Id: new(float64(i)), MappingId: tfarg.Text(mapping)}
	}
	return &devices
}
