package preflight_test

import (
	"testing"

	"github.com/cdk3s/cdk3s/internal/testing/fakepve"
)

func managed(group string) vms {
	vm := app2()
	vm.HA, vm.HAGroup = true, group
	return vms{302: vm}
}

func TestWhatWasSetInProxmox(t *testing.T) {
	replicated, bpg := app2(), onBPG("template: 9000")
	replicated.Replicated = true
	const remove = "warning: proxmox: Telmate cannot delete VM 302 on pve2, which is under HA; " +
		"before you remove or rebuild its node, run: ha-manager remove vm:302"
	runAll(t, []visit{
		{name: "HA", vms: managed(""), passes: list{remove}},
		{name: "HA on bpg", edit: bpg, vms: managed("")},
		{name: "HA that the account may edit", vms: managed(""), with: list{"Sys.Console"}},
		{name: "an HA group", version: "8.4.1", vms: managed("rack1"), passes: list{
			remove, "take VM 302 on pve2 out of the HA group rack1",
		}},
		{
			name: "an HA group out of sight", version: "8.4.1", vms: managed("rack1"), without: list{"Sys.Audit"},
			grants: grants{"/nodes": {"Sys.Audit"}}, passes: list{"lacks Sys.Audit on /", remove},
		},
		{name: "replication", vms: vms{302: replicated}, passes: list{"run: pvesr delete 302-0"}},
		{name: "replication on bpg", edit: bpg, vms: vms{302: replicated}},
		{
			name: "a card", edit: bpg, vms: vms{302: app2("net1", "virtio,bridge=vmbr0")},
			passes: list{"warning: workers.app: app2 has the NIC net1, which an apply removes"},
		},
		{
			name: "a disk on SATA", vms: vms{302: app2("sata0", "local-lvm:vm-302-disk-1,size=8G")},
			passes: list{"app2 has a disk on sata0, which Telmate detaches"},
		},
		{
			name: "a disk on IDE", vms: vms{302: app2("ide1", "local-lvm:vm-302-disk-1,size=8G")},
			passes: list{"app2 has a disk on ide1, which Telmate detaches"},
		},
		{
			name: "a card that is described", edit: app("extraNICs: [{bridge: vmbr0}]"),
			vms: vms{302: app2("net1", "virtio,bridge=vmbr0")},
		},
	})
}

func TestVMsThatLeave(t *testing.T) {
	state := state(telmateVM("app3", 303, ""))
	app3 := func(host string) *fakepve.VM { return fakepve.Node(host, "k3s-app3", "192.0.2.22") }
	underHA := app3("pve")
	underHA.HA = true
	runAll(t, []visit{
		{name: "freely", files: state, vms: vms{303: app3("pve")}},
		{name: "under HA", files: state, vms: vms{303: underHA}, passes: list{"ha-manager remove vm:303"}},
		{
			name: "protected", files: state, vms: vms{303: changed(app3("pve"), "protection", "1")},
			passes: list{"qm set 303 --protection 0"},
		},
		{name: "without a name, on a dead host", files: state, vms: vms{303: app3("down")}, passes: list{
			"terraform state rm proxmox_vm_qemu.app3", "host down is offline",
		}},
	})
}
