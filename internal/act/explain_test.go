package act

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/observe"
	"github.com/cdk3s/cdk3s/internal/progress"
	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
)

func projectOf(s *stage) *Project {
	return &Project{
		Clusters: []*observe.Cluster{s.Cluster}, Board: progress.New(io.Discard),
		terraform: &tfrun.Terraform{Log: "the.log"},
	}
}

func TestAFailureNamesTheNodeAndItsCause(t *testing.T) {
	const worker, exited = `terraform_data.k3s_worker["app1"]`, "error executing: Process exited with status 1"
	p := projectOf(newStage(t))
	w := p.newWatch(&Plan{})
	say := func(address string, lines ...string) {
		for _, line := range lines {
			event := tfrun.Event{Type: tfrun.Printed}
			event.Hook.Resource.Addr, event.Hook.Output = address, line
			w.tell(event)
		}
	}
	say("other", "k3s-app2: admit: FAILED: not started, because k3s-app1 failed [cdk3s:other-node-failed]", "noise")
	say(worker, "Connecting to remote host via SSH...", "noise",
		"k3s-app1: install: the last lines of journalctl -u k3s-agent:", "unknown flag",
		"k3s-app1: install: FAILED: k3s did not start. Rebuild it with terraform apply -replace on its VM",
		"k3s-app1: confirm: FAILED: the install step did not finish")
	err := p.explain(t.Context(), &tfrun.Failure{Errors: []tfrun.Diagnostic{
		{Summary: "remote-exec provisioner error", Detail: exited, Address: "other"},
		{Summary: "remote-exec provisioner error", Detail: exited, Address: worker},
		{Summary: "file provisioner error", Detail: "dial tcp 192.0.2.12:22: no route to host"},
		{
			Summary: "Resource postcondition failed",
			Detail:  "Run: terraform apply -replace=proxmox_virtual_environment_vm.app1",
		},
	}}, w)
	expect(t, "the failure", strings.Split(err.Error(), "\n\n"), list{
		"app1: k3s did not start. Rebuild it with cdk3s replace\n    unknown flag",
		"controller2: it does not answer on SSH (dial tcp 192.0.2.12:22: no route to host). If it is dead, " +
			"set operations.skip: [controller2], or run: cdk3s replace controller2. " +
			"To destroy a cluster whose controllers are all dead, set operations.abandon: true",
		"Run: cdk3s replace app1",
		"Once that is fixed, run this again: it goes on where it stopped. Terraform's log is the.log",
	})
	if other := errors.New("another"); !errors.Is(p.explain(t.Context(), other, w), other) {
		t.Error("an error of another kind is lost")
	}
}

func TestAControllerThatHangsCanStillGetTheEditThatRepairsIt(t *testing.T) {
	s := newStage(t)
	err := projectOf(s).explain(t.Context(), &tfrun.Failure{Errors: []tfrun.Diagnostic{{
		Summary: "remote-exec provisioner error", Detail: "dial tcp 192.0.2.11:22: i/o timeout",
		Address: s.Instance(contract.ATACheck, "app1"),
	}}}, &watch{})
	for _, part := range (list{"controller: it does not answer", "make that change in Proxmox"}) {
		expect(t, "that it says "+part, strings.Contains(textOf(err), part), true)
	}
}

func TestEverySilentNodeIsNamed(t *testing.T) {
	p, failure := projectOf(newStage(t)), &tfrun.Failure{}
	for _, host := range (list{"99", "12", "98", "11", "97", "12", "96"}) {
		detail := "dial tcp 192.0.2." + host + ":22: no route to host"
		failure.Errors = append(failure.Errors, tfrun.Diagnostic{Summary: "file provisioner error", Detail: detail})
	}
	lines := strings.Split(p.explain(t.Context(), failure, p.newWatch(&Plan{})).Error(), "\n")
	expect(t, "the second line", lines[1], "  Nor do 192.0.2.97, 192.0.2.98, 192.0.2.99, controller, controller2. "+
		"Where many are silent, check the network section, ssh.user and the SSH key first")
}

func TestTheStacksAdviceBecomesTheCommands(t *testing.T) {
	const vm, step = " '-replace=proxmox_virtual_environment_vm.", " '-replace=terraform_data.k3s_"
	for flags, want := range map[string]string{
		vm + "app1'": "cdk3s replace app1",
		vm + "app1'" + step + `disk_baseline["app1"]'`:          "cdk3s replace app1",
		step + `prepare["controller"]'` + step + "controllers'": "cdk3s apply",
		step + `disk_baseline["app1"]'`:                         "",
		vm + "mine'":                                            "",
	} {
		if want == "" {
			want = "terraform apply" + flags
		}
		expect(t, flags, inOwnCommands(newStage(t).Cluster, "terraform apply"+flags), want)
	}
}

func TestAdviceNamesAFlagOnlyWithItsCommand(t *testing.T) {
	p := projectOf(newStage(t))
	for message, want := range map[string]string{
		"No. Leave out that -replace; if the state has lost it, go back.": "No. If the state has lost it, go back.",
		"No. Leave out that -replace; for new tokens, rotate.":            "No. For new tokens, rotate.",
		"No. Leave out -target. To rebuild it, grow.":                     "No. To rebuild it, grow.",
		"If so, apply once with -replace=terraform_data.k3s_history.": "If so, run once: " + p.terraform.Command() +
			" apply -replace=terraform_data.k3s_history.",
	} {
		expect(t, message, p.inOwnCommands(message), want)
	}
}
