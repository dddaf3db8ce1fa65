package stacks_test

import (
	"fmt"
	"slices"
)

// onBothNodes formats a message for the controller and for the worker.
func onBothNodes(format string) []string {
	return []string{fmt.Sprintf(format, "controller"), fmt.Sprintf(format, "app1")}
}

var (
	otherAddresses = []string{"192.0.2.11", "192.0.2.111", "192.0.2.21", "192.0.2.121"}
	otherHostnames = []string{
		"192.0.2.111", "192.0.2.111, nodes: {controller: {hostname: first}}", "192.0.2.121",
		"192.0.2.121, nodes: {app1: {hostname: second}}",
	}

	addressRefusals = []string{
		"The address of controller cannot change from 192.0.2.111 to 192.0.2.11.",
		"The address of app1 cannot change from 192.0.2.121 to 192.0.2.21.",
	}
	hostnameRefusals = []string{
		"The hostname of controller cannot change from first to home-controller.",
		"The hostname of app1 cannot change from second to home-app1.",
	}
)

func proxmoxCases(maker string, base variant) []guardCase {
	app, adopted := base.vm("app1"), base.adopted()
	card, vlan, memory, addressPath := "network[0]", "tag", "memory", "ipconfig0"
	if base == onBPG {
		card, vlan, memory, addressPath = "network_device[0]", "vlan_id", "memory[0].dedicated",
			"initialization[0].ip_config[0].ipv4[0].address"
	}
	moved := base.with(otherAddresses...).with("firstVMID: 2011", "firstVMID: 3011", "firstVMID: 2021",
		"firstVMID: 3021", "vmbr0", "vmbr1")
	renamed := base.with("192.0.2.11", "192.0.2.11, nodes: {controller: {hostname: first}}", "192.0.2.21",
		"192.0.2.21, nodes: {app1: {hostname: second}}")
	const cutOff = "A new bridge, VLAN or MTU could cut %s off"
	controllerRefusals := []string{
		addressRefusals[0], "The VMID of controller cannot change from 3011 to 2011", fmt.Sprintf(cutOff, "controller"),
	}
	appRefusals := []string{addressRefusals[1], fmt.Sprintf(cutOff, "app1"),
		"The VMID of app1 cannot change from 3021 to 2021. Undo the edit, or rebuild the node with: terraform apply " +
			"-replace=" + app}
	const resized = "app1 is adopted, so Terraform cannot change it to 4 cores and "

	cases := []guardCase{
		{name: "no edit", before: base},
		{
			name: "address, VMID and bridge", before: moved, after: base,
			refused: slices.Concat(controllerRefusals, appRefusals),
		},
		{
			name: "the same, with one node replaced", before: moved, after: base, replace: []string{app},
			refused: controllerRefusals,
		},
		{
			name: "a VMID of seven digits", before: base.with("firstVMID: 2021", "firstVMID: 1234567"),
			after:   base.with("firstVMID: 2021", "firstVMID: 2000000"),
			refused: []string{"The VMID of app1 cannot change from 1234567 to 2000000."},
		},
		{
			// As on a dead host, whose nodes all get new VMIDs and are then rebuilt one at a time.
			name: "the VMID of a skipped node", before: base,
			after: base.with("firstVMID: 2021", "firstVMID: 3021").operating("skip: [app1]"),
		},
		{name: "hostname", before: renamed, after: base, refused: hostnameRefusals},
		{
			name: "hostname, with one node replaced", before: renamed, after: base, replace: []string{app},
			refused: hostnameRefusals[:1],
		},
		{
			name: "a stranger", before: base,
			byHand:  [][3]string{{app, "name", `"mail"`}, {app, addressPath, `"ip=192.0.2.99/24"`}},
			refused: slices.Repeat([]string{"give the node a free one and run: terraform state rm " + app}, 2),
		},
		{
			name: "another VLAN", before: base, byHand: [][3]string{{app, card + "." + vlan, "30"}},
			refused: []string{fmt.Sprintf(cutOff, "app1")},
		},
		{
			name: "another MTU", before: base, byHand: [][3]string{{app, card + ".mtu", "1400"}},
			refused: []string{fmt.Sprintf(cutOff, "app1")},
		},
		{name: "a zero for no VLAN and MTU", before: base, byHand: [][3]string{
			{app, card + "." + vlan, "0"}, {app, card + ".mtu", "0"},
		}},
		{
			name: "a name with a domain and capitals", before: base,
			byHand: [][3]string{{app, "name", `"Home-App1.example.org"`}},
		},
		{name: "a bridge changed in Proxmox first", before: base, after: base.with("vmbr0", "vmbr1"),
			byHand: [][3]string{
				{app, card + ".bridge", `"vmbr1"`}, {base.vm("controller"), card + ".bridge", `"vmbr1"`},
			}},
		{name: "another size", before: base, byHand: [][3]string{{app, "cpu[0].cores", "8"}, {app, memory, "512"}}},

		{name: "adopted, no edit", before: adopted},
		{name: "adopted, other cores", before: adopted, byHand: [][3]string{
			{app, "cpu[0].cores", "8"}, {base.vm("controller"), "cpu[0].cores", "8"},
		},
			refused: []string{resized, "controller is adopted, so Terraform cannot change it to 2 cores and 4096 MiB"}},
		{
			name: "adopted, other memory", before: adopted, byHand: [][3]string{{app, memory, "512"}},
			refused: []string{resized},
		},
		{name: "adopted, the cores in two sockets", before: adopted, byHand: [][3]string{
			{app, "cpu[0].cores", "2"}, {app, "cpu[0].sockets", "2"},
		}},
		{
			name: "adopted, with a card of its own", before: adopted,
			byHand: [][3]string{{app, card + ".bridge", `"vmbr7"`}},
		},
	}
	if base == onTelmate {
		cases = append(cases,
			guardCase{
				name: "adopted, on DHCP", before: adopted,
				byHand: [][3]string{{app, "ipconfig0", `"ip=dhcp,gw=192.0.2.1"`}},
			},
			guardCase{name: "adopted, cores outside a cpu block", before: adopted, byHand: [][3]string{
				{app, "cpu", "[]"}, {app, "cores", "4"}, {app, "sockets", "0"},
			}},
			guardCase{
				name: "adopted, other cores outside a cpu block", before: adopted,
				byHand:  [][3]string{{app, "cpu", "[]"}, {app, "cores", "4"}, {app, "sockets", "2"}},
				refused: []string{resized},
			},
			guardCase{
				name: "a skipped node keeps its card", before: base,
				after:  base.with("operations: {}", "operations: {skip: [app1]}"),
				byHand: [][3]string{{app, card + ".bridge", `"vmbr7"`}},
			},
		)
	}
	return under(maker, cases)
}

func openStackCases() []guardCase {
	base, app := onOpenStack, onOpenStack.vm("app1")
	moved := base.with(otherAddresses...).with(otherHostnames...)
	// The disks are smaller, so that the cluster's own guard has nothing to say.
	other := base.with("m1.medium", "m1.small", "diskGiB: 20", "diskGiB: 15", "diskGiB: 30", "diskGiB: 25",
		"volumeType: ssd", "volumeType: nvme")
	controllerRefusals := []string{
		"The flavor of controller cannot change from m1.small to m1.medium",
		"The boot volume of controller cannot change from 15 to 20 GiB",
		`The boot volume of controller cannot change from the type "nvme" to "ssd"`,
	}
	appRefusals := []string{
		"The flavor of app1 cannot change from m1.small to m1.medium",
		"The boot volume of app1 cannot change from 25 to 30 GiB",
		`The boot volume of app1 cannot change from the type "nvme" to "ssd"`,
	}
	moreDisks := base.with("diskGiB: 20", "diskGiB: 20, dataDisks: [{sizeGiB: 5}]", "storage: hdd}",
		"storage: hdd}, {sizeGiB: 5}")
	elsewhere := base.with("network: private", "network: other", "Policy: anti-affinity", "Policy: soft-anti-affinity",
		"storage: hdd", "storage: tape")
	noBootVolume := base.with("bootVolume: true", "bootVolume: false", "  volumeType: ssd\n", "", ", diskGiB: 20",
		"", ", diskGiB: 30", "")
	return under("OpenStack", []guardCase{
		{name: "no edit", before: base},
		{
			name: "address and hostname", before: moved, after: base,
			refused: slices.Concat(addressRefusals, addressRefusals, hostnameRefusals),
		},
		{
			name: "the same, with one server replaced but not its port", before: moved, after: base,
			replace: []string{app},
			refused: append([]string{addressRefusals[0], hostnameRefusals[0]}, addressRefusals...),
		},
		{name: "the same, with its port replaced too", before: moved, after: base, replace: []string{
			app, "openstack_networking_port_v2.app1",
		},
			refused: []string{addressRefusals[0], addressRefusals[0], hostnameRefusals[0]}},
		{
			name: "flavor and boot volume", before: other, after: base,
			refused: slices.Concat(controllerRefusals, appRefusals),
		},
		{
			name: "those, with one server replaced", before: other, after: base, replace: []string{app},
			refused: controllerRefusals,
		},
		{name: "a flavor that the cloud has deleted", before: base, byHand: [][3]string{{app, "flavor_name", `""`}}},
		{name: "onto boot volumes", before: noBootVolume, after: base,
			refused: slices.Concat(onBothNodes("openstack.bootVolume cannot change: %s was built on it"),
				onBothNodes(`The boot volume of %s cannot change from the type "" to "ssd"`))},
		{
			name: "off boot volumes", before: base, after: noBootVolume,
			refused: onBothNodes("openstack.bootVolume cannot change: %s was built on it"),
		},
		{
			name: "fewer data disks", before: moreDisks, after: base,
			refused: onBothNodes("A data disk of %s cannot be removed"),
		},
		{name: "more data disks", before: base, after: moreDisks},
		{
			name: "network, server group and volume type", before: elsewhere, after: base,
			refused: append(onBothNodes("openstack.network cannot change: %s is on the network"),
				"openstack.controllerPolicy cannot change from soft-anti-affinity to anti-affinity",
				"Data disk 1 of app1 cannot change from the type tape to hdd"),
		},
	})
}

func under(maker string, cases []guardCase) []guardCase {
	for i := range cases {
		cases[i].name = maker + "/" + cases[i].name
	}
	return cases
}
