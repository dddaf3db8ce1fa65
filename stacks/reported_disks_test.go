package stacks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/hcltest"
)

// ataChecks gives the nodes whose reports are judged, each with the controller that does it.
func ataChecks(t *testing.T, run hcltest.Run) (checks []string) {
	t.Helper()
	run.ExpectRefusals(t)
	for _, step := range run.Steps {
		if values := valuesOf(t, step); values["step"] == string(scripts.CheckATA) && values["described"] != "" {
			checks = append(checks, values["hostname"]+"@"+strings.TrimPrefix(step.Host, "192.0.2."))
		}
	}
	return checks
}

func TestEachUpdateOfATelmateVMIsCheckedForATADisks(t *testing.T) {
	base, app, first := threeControllers, onTelmate.vm("app1"), onTelmate.vm("controller")
	edited := base.with("cores: 4", "cores: 6")
	byHand := func(address, path, value string) hcltest.State {
		return base.built(t).State.WithAttribute(t, address, path, value)
	}
	for name, c := range map[string]struct {
		run  hcltest.Run
		want []string
	}{
		"no edit":                 {base.then(t, base), nil},
		"an edit":                 {base.then(t, edited), []string{"home-app1@11"}},
		"no edit since":           {base.then(t, edited).State.Apply(t, edited.stack(t)), nil},
		"an edit of its disks":    {base.then(t, larger(base)), []string{"home-app1@11"}},
		"a change that it undoes": {byHand(app, "memory", "1024").Apply(t, base.stack(t)), []string{"home-app1@11"}},
		"a start": {
			byHand(app, "vm_state", `"stopped"`).Apply(t, base.stack(t)), []string{"home-app1@11"},
		},
		"an edit while the first controller is off": {
			byHand(first, "vm_state", `"stopped"`).Apply(t, edited.stack(t)), []string{"home-controller@12"},
		},
		"an edit while it is skipped": {
			base.then(t, edited.operating("skip: [controller]")), []string{"home-app1@12"},
		},
		"a rebuild":            {base.then(t, edited, app), nil},
		"an abandoned cluster": {base.then(t, edited.operating("abandon: true")), nil},
		"bpg":                  {onBPG.then(t, onBPG.with("cores: 4", "cores: 6")), nil},
	} {
		if got := ataChecks(t, c.run); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAProgramsOwnSATADiskStopsNoUpdate(t *testing.T) {
	edited := string(onTelmate.with("cores: 4", "cores: 6").stack(t))
	built := onTelmate.built(t).State.WithAttribute(t, onTelmate.vm("app1"), "disk[2].slot", `"sata1"`)
	for name, edit := range map[string][2]string{
		"as a disk":          {`"slot": "scsi1"`, `"slot": "sata1"`},
		"in the block disks": {`"disk": [`, `"disks": [{"sata": [{}]}], "disk": [`},
	} {
		if got := ataChecks(t, built.Apply(t, []byte(strings.ReplaceAll(edited, edit[0], edit[1])))); got != nil {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestOnlyAVMOnProxmoxReportsItsDisks(t *testing.T) {
	steps := map[string]scripts.Step{
		`terraform_data.k3s_prepare["controller"]`: scripts.Prepare,
		`terraform_data.k3s_worker["app1"]`:        scripts.Install,
	}
	for v, want := range map[variant]bool{onTelmate: true, onBPG: true, onOpenStack: false} {
		for address, step := range steps {
			values := valuesAt(t, v.built(t), address, step)
			hasScript := strings.Contains(values["script/report-disks"], "cdk3s.io/further-disks")
			if hasScript != want || (values["reports-disks"] != "") != want {
				t.Errorf("%s of %s: want a report: %t", address, v.vm("app1"), want)
			}
		}
	}
}
