package stacks_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/hcltest"
)

const (
	appEdits    = `terraform_data.k3s_disk_edits["app1"]`
	appBaseline = `terraform_data.k3s_disk_baseline["app1"]`
	appCheck    = `terraform_data.k3s_disk_check["app1"]`
	diskDrift   = "terraform_data.k3s_disk_drift"
	appLeave    = `terraform_data.k3s_leave_worker["app1"]`
	appWitness  = "terraform_data.k3s_disks_of_app1"
)

func larger(v variant) variant { return v.with("diskGiB: 30", "diskGiB: 31") }

func withOptions(v variant) variant { return v.with("diskGiB: 30", "diskGiB: 30, ssd: true") }

func diskCases(maker string, base variant) []guardCase {
	app := base.vm("app1")
	unasked := []string{
		"let the nodes check the change, with: terraform apply '-replace=" + diskDrift +
			"' '-replace=" + appEdits + "'",
	}
	grown, dataGrown := [][3]string{{app, "disk[1].size", `"31G"`}}, [][3]string{{app, "disk[2].size", `"101G"`}}
	if base == onBPG {
		grown, dataGrown = [][3]string{{app, "disk[0].size", "31"}}, [][3]string{{app, "disk[1].size", "101"}}
	}
	edited := func(t *testing.T) hcltest.State { return base.then(t, larger(base)).State }
	cases := []guardCase{
		{name: "a disk grown by hand", before: base, byHand: grown, refused: unasked},
		{name: "a data disk grown by hand", before: base, byHand: dataGrown, refused: unasked},
		{name: "grown by hand after an edit", start: edited, after: larger(base), byHand: dataGrown, refused: unasked},
		{
			name: "grown by hand, and another node edited", before: base,
			after: base.with("cores: 2", "cores: 2, diskGiB: 21"), byHand: grown, refused: unasked,
		},
		{name: "grown by hand and described", before: base, after: larger(base), byHand: grown},
		{
			name: "grown by hand, with the node asked", before: base, byHand: grown,
			replace: []string{diskDrift, appEdits},
		},
		{
			name: "grown by hand and skipped", before: base,
			after: base.with("operations: {}", "operations: {skip: [app1]}"), byHand: grown,
		},
		{name: "grown by hand and rebuilt", before: base, byHand: grown, replace: []string{app}},
		{name: "new options", before: base, after: withOptions(base)},
		{name: "the end of all options", before: withOptions(base), after: base},
		{name: "no edit after an edit", start: edited, after: larger(base)},
		{name: "rebuilt after an edit", start: edited, after: larger(base), replace: []string{app}},
		{name: "rebuilt with a smaller disk", before: larger(base), after: base, replace: []string{app},
			refused: []string{"run: terraform apply '-replace=" + app + "' '-replace=" + appBaseline + "'"}},
		{name: "rebuilt as that message says", before: larger(base), after: base, replace: []string{app, appBaseline}},
		{
			name: "a revert while the VM is there and its departure is not", before: larger(base), after: base,
			unmade: []string{appWitness, appLeave},
		},
		{
			name: "after a destroy that was cut off", before: base,
			unmade: []string{appWitness, appLeave}, refused: unasked,
		},
		{
			name: "a new VM whose apply was cut off", before: base, unmade: []string{appWitness, appLeave},
			replace: []string{appBaseline},
		},
		{name: "a removed node with disks", start: edited, after: base.with(withoutWorkers...)},
	}
	if base == onBPG {
		return under(maker, append(cases,
			guardCase{name: "again after a failed change", start: edited, after: larger(base), unmade: []string{
				appWitness, `terraform_data.k3s_disks_changed["app1"]`,
			}}))
	}
	return under(maker, append(cases,
		guardCase{
			name: "again after a failed change", start: edited, after: larger(base),
			unmade: []string{appWitness}, refused: unasked,
		},
		guardCase{name: "a moved system disk", before: base, byHand: [][3]string{{app, "disk[1].storage", `"other"`}}},
		guardCase{
			name: "a moved data disk", before: base,
			byHand: [][3]string{{app, "disk[2].storage", `"other"`}}, refused: unasked,
		},
	))
}

// rememberedDiskCases are for the guard that goes by the state.
func rememberedDiskCases() []guardCase {
	const refusal = "app1: a disk cannot shrink or be removed, and this VM has "
	held := func(sizes string) [][3]string {
		return [][3]string{{"terraform_data.k3s_disk_sizes", "triggers_replace", "{app1 = " + sizes + "}"}}
	}
	data := onOpenStack.with("sizeGiB: 100", "sizeGiB: 101")
	return []guardCase{
		{name: "release 1 held the same sizes", before: onTelmate, byHand: held("[30, 100]")},
		{
			name: "release 1 held a larger disk", before: onTelmate, byHand: held("[31, 100]"),
			refused: []string{refusal + "31 + 100 GiB"},
		},
		{
			name: "release 1 held a further disk", before: onTelmate, byHand: held("[30, 100, 5]"),
			refused: []string{"terraform state rm terraform_data.k3s_disk_sizes"},
		},
		{
			name: "a smaller volume", before: data, after: onOpenStack,
			refused: []string{refusal + "30 + 101 GiB. Its disks were not changed. Set diskGiB and dataDisks back. " +
				"For smaller disks, omit the node"},
		},
		{name: "a larger volume", before: onOpenStack, after: data},
	}
}

// asked gives the disks that each node is asked about.
func asked(t *testing.T, run hcltest.Run) (questions []string) {
	t.Helper()
	run.ExpectRefusals(t)
	for _, step := range run.Steps {
		if values := valuesOf(t, step); values["step"] == string(scripts.CheckDisks) {
			disks := strings.NewReplacer("/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-", "", "\n",
				", ").Replace(values["wanted-disks"])
			questions = append(questions, step.Host+": "+disks)
		}
	}
	return questions
}

func TestANodeIsAskedAboutEachEditOfItsDisks(t *testing.T) {
	base, skipping := onTelmate, larger(onTelmate).with("operations: {}", "operations: {skip: [app1]}")
	edited := base.then(t, larger(base))
	for name, c := range map[string]struct {
		run  hcltest.Run
		want []string
	}{
		"a first apply": {base.built(t), nil},
		"another edit":  {base.then(t, base.with("cores: 4", "cores: 6")), nil},
		"a new node":    {base.then(t, threeControllers), nil},
		"a larger disk": {edited, []string{"192.0.2.21: scsi0 31, scsi1 100"}},
		"no edit since": {edited.State.Apply(t, larger(base).stack(t)), nil},
		"its revert":    {edited.State.Apply(t, base.stack(t)), []string{"192.0.2.21: scsi0 30, scsi1 100"}},
		"a mount": {
			base.then(t, base.with("{sizeGiB: 100}", "{sizeGiB: 100, mount: /srv}")),
			[]string{"192.0.2.21: scsi0 30, scsi1 100 /srv"},
		},
		"a dropped disk": {
			base.then(t, base.with(", dataDisks: [{sizeGiB: 100}]", "")), []string{"192.0.2.21: scsi0 30"},
		},
		"on request":    {base.then(t, base, appEdits), []string{"192.0.2.21: scsi0 30, scsi1 100"}},
		"while skipped": {base.then(t, skipping), nil},
		"once back": {
			base.then(t, skipping).State.Apply(t, larger(base).stack(t)), []string{"192.0.2.21: scsi0 31, scsi1 100"},
		},
	} {
		if got := asked(t, c.run); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyTheNodeWithNewOptionsIsAskedAndToldOfThem(t *testing.T) {
	run := onBPG.then(t, withOptions(onBPG))
	if got, want := asked(t, run), []string{"192.0.2.21: scsi0 30, scsi1 100"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := valuesAt(t, run, appCheck, scripts.CheckDisks)["disk-options"]; got != "scsi0 ssd, scsi1 ssd" {
		t.Errorf("got the options %q", got)
	}
}

func TestOnlyBPGDetachesTheDisksOfOthers(t *testing.T) {
	for base, want := range map[variant]string{onTelmate: "", onBPG: "true"} {
		run := base.then(t, larger(base))
		if got := valuesAt(t, run, appCheck, scripts.CheckDisks)["detaches-others"]; got != want {
			t.Errorf("%s: got %q, want %q", base.vm("app1"), got, want)
		}
	}
}

func TestANodeIsToldOfDriftOnlyOnRequest(t *testing.T) {
	for want, run := range map[string]hcltest.Run{
		"": onBPG.then(t, larger(onBPG)), "true": onBPG.then(t, onBPG, diskDrift, appEdits),
	} {
		if got := valuesAt(t, run, appCheck, scripts.CheckDisks)["drifted"]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTelmateLeavesFreeSlotsAlone(t *testing.T) {
	run := onTelmate.then(t, onTelmate.with("{sizeGiB: 100}", "{sizeGiB: 100}, {sizeGiB: 5, storage: fast}"))
	run.ExpectRefusals(t)
	for expression, want := range map[string]string{
		`join(" ", [for d in proxmox_vm_qemu.app1.disk : "${d.slot}@${d.storage}/${d.replicate}" if d.type == ` +
			`"disk"])`: "scsi0@local-lvm/true scsi1@local-lvm/true scsi2@fast/true",
		`join(" ", [for i in [4, 31, 32, 47] : proxmox_vm_qemu.app1.disk[i].slot])`: "scsi3 scsi30 virtio0 virtio15",
		`length([for d in proxmox_vm_qemu.app1.disk : d if d.type == "ignore"])`:    "44",
	} {
		if got := run.Text(t, expression); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}

// Terraform destroys a resource only after those that depend on it.
func TestARefusedDepartureKeepsTheGuardsOfItsVM(t *testing.T) {
	var stack struct {
		Resource map[string]map[string]struct {
			DependsOn []string `json:"depends_on"`
		}
	}
	if err := json.Unmarshal(onTelmate.stack(t), &stack); err != nil {
		t.Fatal(err)
	}
	data := stack.Resource["terraform_data"]
	for _, order := range [][2]string{
		{"k3s_leave_controller", appWitness},
		{"k3s_leave_controller", "terraform_data.k3s_release"},
		{"k3s_leave_controller", "terraform_data.k3s_ata_check"},
		{"k3s_leave_worker", "terraform_data.k3s_leave_controller"},
	} {
		if got := data[order[0]].DependsOn; !slices.Contains(got, order[1]) {
			t.Errorf("%s depends on %v, and not on %s", order[0], got, order[1])
		}
	}
}
