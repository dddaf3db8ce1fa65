package stacks_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/hcltest"
)

// departures lists the destroy steps of each resource as step@host, with only the
// last part of the address.
func departures(t *testing.T, run hcltest.Run) map[string]string {
	t.Helper()
	run.ExpectRefusals(t)
	steps := map[string]string{}
	for _, step := range run.Steps {
		// That check passes over a node that leaves.
		isATACheck := valuesOf(t, step)["step"] == string(scripts.CheckATA)
		if step.OnDestroy && strings.HasPrefix(step.Address, "terraform_data.") && step.Host != "" && !isATACheck {
			who, _, _ := strings.Cut(strings.TrimPrefix(step.Address, "terraform_data.k3s_"), "[")
			if strings.HasPrefix(step.Address, "terraform_data.k3s_leave_") {
				who = strings.Split(step.Address, `"`)[1]
			}
			steps[who] = strings.TrimSpace(steps[who] + " " + valuesOf(t, step)["step"] + "@" +
				strings.TrimPrefix(step.Host, "192.0.2."))
		}
	}
	return steps
}

func TestANodeLeavesThroughAControllerThatStays(t *testing.T) {
	vm := onTelmate.vm
	for _, test := range []struct {
		name          string
		before, after variant
		replace       []string
		want          map[string]string
	}{
		{"no edit", threeControllers, threeControllers, nil, map[string]string{}},
		{
			"a removed worker", onTelmate, onTelmate.with(withoutWorkers...), nil,
			map[string]string{"app1": "list-data@21 leave@11 wipe@21 forget@11"},
		},
		{
			"a replaced worker", threeControllers, threeControllers, []string{vm("app1")},
			map[string]string{"app1": "watch@12 list-data@21 leave@11 wipe@21 forget@11"},
		},
		{
			"the first controller", threeControllers, threeControllers, []string{vm("controller")},
			map[string]string{"controller": "watch@13 list-data@11 leave@12 wipe@11 forget@12"},
		},
		{
			"past a skipped controller", threeControllers, skippingFirst, []string{vm("app1")},
			map[string]string{"app1": "watch@13 list-data@21 leave@12 wipe@21 forget@12"},
		},
		{
			"not through a new controller", onTelmate, threeControllers, []string{vm("app1")},
			map[string]string{"app1": "watch@11 list-data@21 leave@11 wipe@21 forget@11"},
		},
		{"from three controllers to one", threeControllers, onTelmate, nil,
			map[string]string{
				"controller2": "list-data@12 leave@11 wipe@12 forget@11",
				"controller3": "list-data@13 leave@11 wipe@13 forget@11",
			}},
		{"abandoned", onTelmate, restoring, []string{vm("controller"), vm("app1")}, map[string]string{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := departures(t, test.before.then(t, test.after, test.replace...)); !maps.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestTeardownRunsOnControllersThatExist(t *testing.T) {
	for _, test := range []struct {
		name             string
		built, destroyed variant
		want             string
	}{
		{"one", onTelmate, onTelmate, "teardown@11"},
		{"three", threeControllers, threeControllers, "teardown@11 teardown@12"},
		{"the first skipped", threeControllers, skippingFirst, "teardown@12 teardown@13"},
		{"two never built", onTelmate, threeControllers, "teardown@11 teardown@11"},
		{"abandoned", onTelmate, restoring, ""},
	} {
		got := departures(t, test.built.built(t).State.Destroy(t, test.destroyed.stack(t)))["teardown"]
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestKubeVIPGetsTheServicesAfterEveryControllersRestart(t *testing.T) {
	withRange := threeControllers.with("gateway:", "loadBalancerRange: 192.0.2.200-192.0.2.220, gateway:")
	var order []string
	for _, step := range threeControllers.then(t, withRange).Steps {
		if step.Address != "terraform_data.k3s_controllers" {
			continue
		}
		if values := valuesOf(t, step); values["step"] == "change" || values["step"] == "serve-services" {
			order = append(order, fmt.Sprint(values["step"], " marks:", values["attempt"] != ""))
		}
	}
	want := slices.Concat(slices.Repeat([]string{"change marks:false"}, 3),
		slices.Repeat([]string{"serve-services marks:true"}, 3))
	if !slices.Equal(order, want) {
		t.Errorf("got %q, want %q", order, want)
	}
}

// A node's steps run again for any edit that reaches it, but restart k3s only
// for a new settings hash or version.
func TestAnEditReachesOnlyItsNodes(t *testing.T) {
	instances := map[string]string{
		"controller": `terraform_data.k3s_prepare["controller"]`, "app1": `terraform_data.k3s_worker["app1"]`,
	}
	for _, test := range []struct {
		name            string
		after           variant
		rerun, settings string
	}{
		{"no edit", onTelmate, "", ""},
		{
			"a label and a taint",
			onTelmate.with("cores: 4", "cores: 4, labels: {tier: app}, taints: ['a=b:NoSchedule']"), "app1", "",
		},
		{"a larger disk", onTelmate.with("diskGiB: 30", "diskGiB: 31"), "app1", ""},
		{
			"a further pool",
			onTelmate.with("workers:", "workers:\n  more: {count: 1, firstAddress: 192.0.2.31}"), "", "",
		},
		{"a pool's package", onTelmate.with("cores: 4", "cores: 4, os: {packages: [open-iscsi]}"), "app1", ""},
		{"a file", onTelmate.adding("os: {files: {/etc/motd: {content: hello}}}"), "app1 controller", ""},
		{
			"a file that k3s reads",
			onTelmate.with("cores: 4", "cores: 4, os: {files: {/etc/rancher/k3s/config.yaml: {content: 'v: 1'}}}"),
			"app1", "app1",
		},
		{"a version", onTelmate.with("v1.36.4", "v1.36.5"), "app1 controller", ""},
		{
			"a pool's setting",
			onTelmate.with("cores: 4", "cores: 4, settings: {kubelet-arg: [max-pods=50]}"), "app1", "app1",
		},
		{
			"a server's setting", onTelmate.with("settings: {}", "settings: {kube-apiserver-arg: [v=2]}"),
			"controller", "controller",
		},
		{
			"every node's setting", onTelmate.with("settings: {}", "settings: {kubelet-arg: [max-pods=50]}"),
			"app1 controller", "app1 controller",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			before, after := onTelmate.built(t), onTelmate.then(t, test.after)
			after.ExpectRefusals(t)
			var rerun, settings []string
			for _, node := range slices.Sorted(maps.Keys(instances)) {
				if slices.Contains(after.Replaced, instances[node]) {
					rerun = append(rerun, node)
				}
				if hash := instances[node] + ".triggers_replace.settings"; before.Text(t, hash) != after.Text(t, hash) {
					settings = append(settings, node)
				}
			}
			const format = "steps on [%s], new settings on [%s]"
			got, want := fmt.Sprintf(format, strings.Join(rerun, " "), strings.Join(settings, " ")), fmt.Sprintf(format,
				test.rerun, test.settings)
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
