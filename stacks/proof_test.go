package stacks_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/hcltest"
)

// change is what a refresh finds in app1's VM: a path, and a value in HCL.
type change [2]string

var (
	otherNotes = change{"description", `"Ask before you touch it."`}
	addedNotes = change{"description", `"Ask first.\n${self.description}\nThanks."`}
	otherMark  = change{"description", strconv.Quote(contract.Mark{
		Cluster: "home", ID: "0123456789ab", Node: "app1", Serial: "1000000001",
	}.String())}
	newUUID = change{"smbios", `[{uuid = "new", family = ""}]`}
)

func (v variant) newMAC() change {
	if strings.HasPrefix(v.vm(""), "proxmox_vm_qemu") {
		return change{"network[0].macaddr", `"new"`}
	}
	return change{"network_device[0].mac_address", `"new"`}
}

// stranger has the node's name and address, and nothing else of it.
func (v variant) stranger() []change {
	return []change{otherNotes, v.newMAC(), newUUID, {"tags", "null"}}
}

func (v variant) changed(t *testing.T, state hcltest.State, changes ...change) hcltest.State {
	t.Helper()
	for _, c := range changes {
		state = state.WithAttribute(t, v.vm("app1"), c[0], c[1])
	}
	return state
}

// unmarked is a cluster of an earlier release, after its first apply with this one.
func (v variant) unmarked(t *testing.T) hcltest.State {
	t.Helper()
	var stack map[string]json.RawMessage
	var locals map[string]json.RawMessage
	if json.Unmarshal(v.stack(t), &stack) != nil || json.Unmarshal(stack["locals"], &locals) != nil {
		t.Fatal("the stack has no locals")
	}
	locals["k3s_new_marks"] = json.RawMessage(
		`"${{for name, _ in local.k3s_new_serials : name => {serial = 1800, line = null, uuid = name}}}"`)
	stack["locals"], _ = json.Marshal(locals)
	text, _ := json.Marshal(stack)
	return withKeys(t, "~/.ssh/nodes", "~/.ssh/jump").Build(t, text)
}

// beforeUpdate is that cluster before that apply.
func (v variant) beforeUpdate(t *testing.T) hcltest.State {
	return v.unmarked(t).Without(t,
		`terraform_data.k3s_first_seen["controller"]`, `terraform_data.k3s_first_seen["app1"]`)
}

const (
	hasOtherMark = "is not provably that of app1: its notes have the mark of another VM"
	hasNoMark    = "is not provably that of app1: its notes have no mark, and it has another MAC address"
	hasChanged   = "The VM of app1 has no mark, and not the MAC address or UUID that an earlier release"
	lacksMark    = "VM 2021, called home-app1, lacks the mark of app1, so it was not deleted"
)

func proofCases(maker string, base variant) []guardCase {
	marked := func(t *testing.T) hcltest.State { return base.built(t).State }
	from := func(state func(*testing.T) hcltest.State, changes ...change) func(*testing.T) hcltest.State {
		return func(t *testing.T) hcltest.State { return base.changed(t, state(t), changes...) }
	}
	app := []string{base.vm("app1")}
	cases := []guardCase{
		{name: "overwritten notes", start: from(marked, otherNotes)},
		{name: "rebuilding with overwritten notes", start: from(marked, otherNotes), replace: app},
		{name: "a newer VM", start: from(marked, otherMark), refused: []string{hasOtherMark}},
		{name: "rebuilding a newer VM", start: from(marked, otherMark), replace: app, refused: []string{lacksMark}},
		{name: "a stranger of the same name", start: from(marked, base.stranger()...), refused: []string{hasNoMark}},
		{
			name: "rebuilding that stranger", start: from(marked, base.stranger()...), replace: app,
			refused: []string{lacksMark},
		},
		{
			name: "trusting a VM anew", start: from(marked, otherNotes, base.newMAC(), newUUID),
			replace: []string{`terraform_data.k3s_first_seen["app1"]`},
		},
		{name: "an unmarked VM's newer one", start: from(base.unmarked, otherMark), refused: []string{hasOtherMark}},
		{
			name: "rebuilding an unmarked VM's stranger", start: from(base.unmarked, base.stranger()...), replace: app,
			refused: []string{lacksMark},
		},
		{name: "rebuilding an unmarked VM in the update", start: base.beforeUpdate, replace: app},
		{
			name: "new hardware before the update", start: from(base.beforeUpdate, base.newMAC(), newUUID),
			refused: []string{hasChanged},
		},
	}
	for i := range cases {
		cases[i].after = base
	}
	return under(maker, cases)
}

func onBothProviders(t *testing.T, test func(t *testing.T, base variant)) {
	t.Run("Telmate", func(t *testing.T) { test(t, onTelmate) })
	t.Run("bpg", func(t *testing.T) { test(t, onBPG) })
}

func TestTheCommandReadsTheMarkThatTheStackWrites(t *testing.T) {
	onBothProviders(t, func(t *testing.T, base variant) {
		run, vm := base.built(t), base.vm("app1")
		mark, _ := contract.ParseMark(run.Text(t, vm+".description"))
		want := contract.Mark{
			Cluster: "home", ID: run.Text(t, "local.k3s_context.cluster")[:contract.MarkIDLength], Node: "app1",
			Serial: contract.StoredSerial(run.Text(t, "local.k3s_vms.app1.serial")),
		}
		if mark != want || mark.Serial != run.Text(t, "local.k3s_machines.app1") {
			t.Errorf("got %v, want %v with its serial as the node's identity", mark, want)
		}
		if got := run.Text(t, vm+".smbios[0].uuid"); got != mark.UUID() {
			t.Errorf("got the UUID %s, want %s", got, mark.UUID())
		}
		if base.then(t, base, vm).Text(t, "local.k3s_machines.app1") == mark.Serial {
			t.Error("a rebuilt VM has the same serial")
		}
	})
}

func TestNewHardwareEvictsNothing(t *testing.T) {
	onBothProviders(t, func(t *testing.T, base variant) {
		for name, state := range map[string]hcltest.State{
			"marked": base.changed(t, base.built(t).State, addedNotes), "unmarked": base.unmarked(t),
		} {
			run := base.changed(t, state, base.newMAC(), newUUID).Apply(t, base.stack(t))
			run.ExpectRefusals(t)
			want := []string{"terraform_data.k3s_verify", `terraform_data.k3s_worker["app1"]`}
			if diff := cmp.Diff(want, slices.Concat(run.Created, run.Destroyed, run.Replaced)); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
			destroy := run.State.Destroy(t, base.stack(t))
			unproved := valuesOf(t, destroy.Steps[findStep(t, destroy, appLeaves, scripts.Leave)])["unproved"]
			if (unproved != "") != (name == "unmarked") {
				t.Errorf("%s: a destroy is told that it is unproved: %q", name, unproved)
			}
		}
	})
}

// Telmate's ID of a VM has its host.
func TestAMigrationChangesNoDeparture(t *testing.T) {
	built, input := onTelmate.built(t), "jsonencode("+appLeaves+".input)"
	migrated := built.State.WithAttribute(t, onTelmate.vm("app1"), "id", `"pve2/qemu/2021"`)
	if got, want := migrated.Apply(t, onTelmate.stack(t)).Text(t, input), built.Text(t, input); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestADestroyTakesOnlyProvenVMs(t *testing.T) {
	onBothProviders(t, func(t *testing.T, base variant) {
		abandoned, marked := base.operating("abandon: true"), base.built(t).State
		newer := []change{base.newMAC(), newUUID}
		for name, c := range map[string]struct {
			state   hcltest.State
			stack   variant
			refused []string
		}{
			"its own":            {marked, abandoned, nil},
			"a newer cluster":    {base.changed(t, marked, otherMark), abandoned, []string{hasOtherMark}},
			"a stranger":         {base.changed(t, marked, base.stranger()...), base, []string{hasNoMark}},
			"no mark, changed":   {base.changed(t, base.unmarked(t), newer...), abandoned, []string{hasNoMark}},
			"a release's, stale": {base.changed(t, base.beforeUpdate(t), newer...), abandoned, []string{hasChanged}},
			"no mark, changed and named": {
				base.changed(t, base.unmarked(t), newer...), base.operating("abandon: true, discardData: [app1]"), nil,
			},
			"another name": {
				marked, base.with("name: home", "name: staging"), []string{"name cannot change from home to staging"},
			},
		} {
			t.Run(name, func(t *testing.T) { c.state.Destroy(t, c.stack.stack(t)).ExpectRefusals(t, c.refused...) })
		}
	})
}

func TestARemovalGoesByTheListOfVMs(t *testing.T) {
	const list = "terraform_data.k3s_vm_list"
	state := onBPG.built(t).State.WithData("data.proxmox_virtual_environment_vms.k3s_all", `{vms = [
		{vm_id = 2011, name = "Home-Controller.lan", tags = ["cdk3s"], node_name = "pve1"},
		{vm_id = 2021, name = "home-app1", tags = ["cdk3s"], node_name = "pve1"},
		{vm_id = 2022, name = "home-app2", tags = null, node_name = "pve1"},
		{vm_id = 2023, name = "home-app3", tags = ["cdk3s"], node_name = "pve1"},
		{vm_id = 3000, name = "other-app1", tags = ["cdk3s"], node_name = "pve1"}], id = "list"}`)
	const mark = "cdk3s-mark cluster=home id=3f9a1c2b7d10 node=app1 serial=1184467440"
	for vmid, notes := range map[int]string{2011: mark, 2021: mark, 2022: mark, 2023: "made by hand", 3000: mark} {
		state = state.WithData(fmt.Sprintf(`data.proxmox_vm.k3s_removed["%d"]`, vmid),
			fmt.Sprintf("{description = %q}", notes))
	}
	removal := state.Apply(t, onBPG.with(withoutWorkers...).stack(t))
	noted := valuesOf(t, removal.Steps[findStep(t, removal, list, scripts.NoteVMs)])
	leaves := valuesOf(t, removal.Steps[findStep(t, removal, appLeaves, scripts.Leave)])
	rebuild := state.Apply(t, onBPG.stack(t), onBPG.vm("app1"))
	rebuilds := valuesOf(t, rebuild.Steps[findStep(t, rebuild, appLeaves, scripts.Leave)])
	got := []string{noted["vms"], noted["run"], leaves["list-again"], leaves["vm"], rebuilds["list-again"]}
	want := []string{
		"2011\n2021 1184467440\n2022\n2023\n3000", leaves["run"], "terraform apply '-replace=" + list + "'",
		onBPG.built(t).Text(t, onBPG.vm("app1")+".id"), "",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnImageGoesOnlyToAFreeVMID(t *testing.T) {
	const taken = "The VMID 2021 of app1 is taken"
	image := onBPG.with("template: 9000", "image: {url: 'https://example.org/a.img', sha256: "+checksum+"}")
	built, app := image.built(t).State, image.vm("app1")
	empty := withKeys(t, "~/.ssh/nodes", "~/.ssh/jump")
	listing := func(state hcltest.State, vmid int, name string) hcltest.State {
		return state.WithData("data.proxmox_virtual_environment_vms.k3s_all",
			fmt.Sprintf(`{id = "list", vms = [{vm_id = %d, name = %q}]}`, vmid, name))
	}
	listing(empty, 2022, "mail").Apply(t, image.stack(t)).ExpectRefusals(t)
	listing(empty, 2021, "mail").Apply(t, image.stack(t)).ExpectRefusals(t, taken)
	listing(empty, 2021, "home-app1").Apply(t, image.stack(t)).ExpectRefusals(t, taken)
	listing(built.Without(t, app), 2021, "mail").Apply(t, image.stack(t)).ExpectRefusals(t, taken)
	listing(built, 2021, "home-app1").Apply(t, image.stack(t), app).ExpectRefusals(t)
	// The command's rebuild also takes the disks as they are described now.
	listing(built, 2021, "home-app1").Apply(t, image.stack(t), app, appBaseline).ExpectRefusals(t)
}
