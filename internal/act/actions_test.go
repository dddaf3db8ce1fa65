package act

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/diagnose"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
	"github.com/cdk3s/cdk3s/internal/testing/scene"
	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

func pendingMemory(s *stage) {
	s.GuestOf("app1").Settings = []pveclient.Setting{
		{Key: "memory", Value: new(json.RawMessage(`"1024"`)), Pending: new(json.RawMessage(`"2048"`))},
	}
}

func stranger(s *stage) {
	s.DeleteVM("app1")
	s.AddVM(103, "pve1", "payroll", "").Config["net0"] = "virtio=" + scene.MAC(999)
}

func unmarked(s *stage) { s.Unmark("app1") }

func blankTwin(s *stage) { s.AddTwin("app1", 500); s.AnswerBlank("app1", 500) }

func stoppedController(s *stage) {
	s.StopVM("controller2")
	s.plans(s.VM("controller2"), "update", `{"started": false}`, `{"started": true}`)
}

func TestWhatAnApplyDoes(t *testing.T) {
	withHistory := func(s *stage) {
		for _, n := range s.Nodes {
			s.Store(s.HostKey(n.Name), "{}")
			s.Store(s.Instance(contract.DiskBaseline, n.Name), "{}")
		}
	}
	rebuilds := func(s *stage) { s.intent.Rebuild = list{"app1"} }
	destroys := func(s *stage) { s.intent.Destroy = true }
	const hostKey, baseline = "tls_private_key.k3s_host[app1]", "disk_baseline[app1]"
	for name, c := range map[string]struct {
		arrange []func(*stage)
		// actions is only the apply, unless it is set.
		actions, replaced, skipped list
		plansAgain                 bool
	}{
		"a healthy cluster": {},
		"a VM that a killed apply never saved": {
			arrange: steps(func(s *stage) { s.addsApp1(); blankTwin(s) }),
			actions: list{"stop VM 500 on pve1", "delete VM 500 on pve1", "apply"},
		},
		"a twin that holds no data": {
			arrange: steps(blankTwin), replaced: list{"worker[app1]"},
			actions: list{"stop VM 500 on pve1", "apply", "delete VM 500 on pve1"},
		},
		"a twin that may hold data": {
			arrange: steps(func(s *stage) { s.AddTwin("app1", 500) }), replaced: list{"worker[app1]"},
			actions: list{"stop VM 500 on pve1", "apply"},
		},
		"a stranger under a node's VMID": {
			arrange: steps(withHistory, stranger), replaced: list{baseline}, plansAgain: true,
			actions: list{"take out of the state vm.app1", "apply"},
		},
		"a stranger under the VMID of a node that is rebuilt": {
			arrange: steps(withHistory, stranger, rebuilds), replaced: list{hostKey, baseline}, plansAgain: true,
			actions: list{"take out of the state vm.app1", "apply"},
		},
		"a rebuild": {
			arrange: steps(withHistory, rebuilds), replaced: list{"vm.app1", hostKey, baseline},
		},
		"a rebuild in the first release's state": {arrange: steps(rebuilds), replaced: list{"vm.app1"}},
		"a rebuild of a node with no VM":         {arrange: steps((*stage).addsApp1, rebuilds)},
		"a rebuild of an adopted node": {
			arrange:  steps(withHistory, rebuilds, func(s *stage) { s.Node("app1").AdoptedFrom = "vm.old" }),
			replaced: list{"vm.app1", hostKey},
		},
		"a k3s that was changed by hand": {
			arrange:  steps(func(s *stage) { s.Machine("app1").Drift = []node.Item{"file/registries.yaml"} }),
			replaced: list{"worker[app1]"}, actions: list{"outdate k3s on app1", "apply"},
		},
		"certificates that end soon": {
			arrange: steps(func(s *stage) {
				s.Machine("app1").CertificateExpiry = s.Time.AddDate(0, 0, 100)
				s.Machine("controller2").CertificateExpiry = s.Time.AddDate(0, 0, 100)
			}),
			actions: list{"apply", "renew controller2, app1"},
		},
		"certificates that have ended": {
			arrange: steps(func(s *stage) {
				s.Machine("app1").CertificateExpiry, s.Kube("app1").Status.Conditions = s.Time.AddDate(0, 0, -1), nil
			}),
			actions: list{"revive app1", "apply"},
		},
		"two controllers with the same unfinished step": {
			arrange: steps(func(s *stage) {
				s.Machine("controller").Revision, s.Machine("controller2").Revision = "", ""
			}),
			replaced: list{"controllers"},
		},
		"a VM of an earlier release":             {arrange: steps(unmarked), actions: list{"apply", "mark app1"}},
		"the same, whose notes the program sets": {arrange: steps(func(s *stage) { s.Unmark("controller") })},
		"the same, to be rebuilt": {
			arrange: steps(unmarked, func(s *stage) { s.replaces(s.VM("app1")) }),
		},
		"the same, in a destroy": {arrange: steps(unmarked, destroys)},
		"memory that is pending": {
			arrange: steps(pendingMemory), actions: list{"apply", "restart app1"},
		},
		"a stopped controller": {arrange: steps(stoppedController), actions: list{"apply", "await controller2"}},
		"a stopped controller, and a node that leaves through it": {
			arrange: steps(stoppedController, (*stage).removesOld1), plansAgain: true,
			actions: list{"start controller2", "await controller2", "apply", "await controller2"},
		},
		"a host that is down, and a stopped VM elsewhere": {
			arrange: steps(func(s *stage) { s.StopHost("pve2"); s.StopVM("app1") }), skipped: list{"controller2"},
			actions: list{"start app1", "apply", "await app1"}, plansAgain: true,
		},
		"a host that is down, and VMs that HA has taken off it": {
			arrange: steps(func(s *stage) {
				s.removesOld1()
				s.plans(s.VM("app1"), "update", "{}", "{}")
				s.StopHost("pve2")
				for _, name := range (list{"controller3", "app1", "old1"}) {
					s.StoreHost(name, "pve2")
				}
			}),
			actions: list{"record the hosts of vm.app1, vm.old1", "apply"},
			skipped: list{"controller2"}, plansAgain: true,
		},
		"a destroy passes over a stopped controller": {
			arrange: steps(destroys, func(s *stage) { s.StopVM("controller") }), skipped: list{"controller"},
		},
		"a destroy starts the only one, and does not wait for k3s": {
			arrange: steps(destroys, func(s *stage) {
				s.Nodes = s.Nodes[:1]
				s.StopVM("controller")
				s.plans(s.VM("controller"), "delete", "{}", "null")
				s.removesOld1()
			}),
			actions: list{"start controller", "apply"}, plansAgain: true,
		},
		"a new node, and one that leaves": {
			arrange: steps(func(s *stage) {
				s.Nodes = s.Nodes[3:]
				s.addsApp1()
				s.removesOld1()
				s.LoseAPI()
			}),
			actions: list{"apply only ready, tls_private_key.k3s_host[app1], leave_controller[app1], " +
				"leave_worker[app1], described[app1], disk_edits[app1], disk_baseline[app1], first_seen[app1], " +
				"contact[app1], known[app1], ata_check[app1]", "apply"},
			plansAgain: true,
		},
		"a destroy stops no twin, and repeats no step": {arrange: steps(blankTwin, destroys)},
		"a destroy is not refused for twins": {
			arrange: steps(blankTwin, rebuilds, destroys), replaced: list{"vm.app1"},
		},
		"a destroy leaves a stranger, and a dead host's VM": {
			arrange: steps(withHistory, stranger, destroys, func(s *stage) { s.StopHost("pve2") }),
			skipped: list{"controller2"},
			actions: list{"take out of the state vm.controller2, vm.app1", "apply"}, plansAgain: true,
		},
	} {
		s := newStage(t)
		for _, arrange := range c.arrange {
			arrange(s)
		}
		if c.actions == nil {
			c.actions = list{"apply"}
		}
		plan := s.plan(t)
		expect(t, name+": the actions", short(plan.actions), c.actions)
		expect(t, name+": what Terraform replaces", short(plan.options.Replace), c.replaced)
		expect(t, name+": the skipped nodes", plan.run()["k3s"].Skip, c.skipped)
		expect(t, name+": whether it plans again", !plan.isShownPlanValid(), c.plansAgain)
	}
}

func steps(arrange ...func(*stage)) []func(*stage) { return arrange }

func TestADestroyTellsOnlyOfWhatItDoes(t *testing.T) {
	s := newStage(t)
	s.intent.Destroy = true
	s.AddTwin("controller", 500)
	stranger(s)
	expect(t, "the notes", short(s.plan(t).Clusters[0].Notes),
		list{"The VM of vm.app1 is gone. payroll has its VMID now, and is left alone."})
}

func TestADestroyTellsOfAStart(t *testing.T) {
	s := newStage(t)
	s.intent.Destroy, s.Nodes = true, s.Nodes[:1]
	s.StopVM("controller")
	expect(t, "the notes", s.plan(t).Clusters[0].Notes,
		list{"controller is started first, since a controller must agree to the destroy."})
}

func TestWhichFindingsRefuseAPlan(t *testing.T) {
	const taken = "workers.app: VM 500 on pve1, named mail, has the address 192.0.2.21 of app1 (the state holds " +
		"VM 103); " +
		"give one of them another, or keep that VM off the nodes' network"
	const twins = "workers.app: app1 has twins: VM 103 on pve1 (running), VM 500 on pve1 (running); the state holds " +
		"VM 103, so keep the rest off"
	for name, c := range map[string]struct {
		arrange             func(*stage)
		always, ifVMsChange string
	}{
		"a hazard with a repair": {arrange: stranger},
		"a hazard without one": {
			arrange: func(s *stage) { s.AddVM(500, "pve1", "mail", "192.0.2.21") }, ifVMsChange: taken,
		},
		"a problem": {arrange: func(s *stage) { s.Silence("app1") }},
		"twins of a skipped node": {
			arrange: func(s *stage) { blankTwin(s); s.Node("app1").Skipped = true }, always: twins,
		},
	} {
		s := newStage(t)
		c.arrange(s)
		_, err := newPlan([]*Live{s.live()}, false)
		expect(t, name, textOf(err), c.always)
		expect(t, name+", if VMs change", textOf(newClusterPlan(s.live()).refusals(diagnose.Hazard)), c.ifVMsChange)
	}
}

func TestNoRepairGetsPastARefusal(t *testing.T) {
	c := newClusterPlan(newStage(t).live())
	c.Findings = []diagnose.Finding{
		{Severity: diagnose.Refusal, Field: "name", Evidence: "no", Repair: diagnose.Repair{Note: "It is mended."}},
	}
	expect(t, "the refusal", textOf(c.refusals(diagnose.Refusal)), "name: no")
}

func TestAPlanTellsOfTheMarksThatItAdds(t *testing.T) {
	s := newStage(t)
	unmarked(s)
	plan := s.plan(t)
	expect(t, "the notes", plan.Clusters[0].Notes,
		list{"The cluster's mark is added to the notes of app1, with no restart."})
	expect(t, "whether it has changes", plan.Changes, true)
}

func TestADestroyIsRefusedOnlyWhereTheStateIsInDoubt(t *testing.T) {
	s := newStage(t)
	s.intent.Destroy = true
	s.AddVM(500, "pve1", "mail", "192.0.2.21")
	_, err := newPlan([]*Live{s.live()}, true)
	expect(t, "beside a hazard", textOf(err), "")
	s.LoseState()
	_, err = newPlan([]*Live{s.live()}, true)
	expect(t, "the VMs that refuse it with no state", strings.Count(textOf(err), "the state does not hold it"), 4)
}

func TestAPlanPrintsEachFindingThatItHasNoLineFor(t *testing.T) {
	s := newStage(t)
	s.Kubernetes.Members["k3s-ghost"] = "voter"
	s.StopVM("app1")
	s.Silence("controller3")
	untold := func() (kinds list) {
		for _, f := range s.plan(t).Untold() {
			kinds = append(kinds, string(f.Kind))
		}
		return kinds
	}
	expect(t, "in an empty plan", untold(), list{"silent", "vm-stopped", "etcd-members"})
	s.plans(s.VM("app1"), "update", `{"started": false}`, `{"started": true}`)
	expect(t, "in one that starts the VM", untold(), list{"silent"})
}

func TestNothingIsDoneOnAStateThatHasChangedSinceThePlan(t *testing.T) {
	s := newStage(t)
	project := &Project{LocalState: filepath.Join(t.TempDir(), "an empty state")}
	expect(t, "where Terraform comes first", textOf(project.requireSameState(t.Context(), s.plan(t))), "")
	stranger(s)
	plan := s.plan(t)
	expect(t, "before a state rm", textOf(project.requireSameState(t.Context(), plan)),
		"the state has changed since the plan, so nothing was done; run this again")
	damaged := &Project{LocalState: t.TempDir()}
	expect(t, "an unreadable one is told",
		strings.Contains(textOf(damaged.requireSameState(t.Context(), plan)), "directory"), true)
	s.LoseState()
	expect(t, "with the same state", textOf(project.requireSameState(t.Context(), &Plan{
		actions: plan.actions, Clusters: []*ClusterPlan{newClusterPlan(s.live())},
	})), "")
}

func TestOnlyAnImageThatCannotBeDeletedLeavesTheState(t *testing.T) {
	s := newStage(t)
	s.intent.Destroy = true
	for name, host := range map[string]string{"a": "pve4", "b": "pve4", "c": "pve1"} {
		s.Store("proxmox_download_file.image_"+name, `{"node_name": %q}`, host)
	}
	s.plans("proxmox_download_file.image_a", "delete", "{}", "null")
	s.plans("proxmox_download_file.image_c", "delete", "{}", "null")
	plan := s.plan(t)
	expect(t, "the review", textOf(reviewer().review(t.Context(), plan)), "")
	expect(t, "what leaves", plan.Clusters[0].repairs.forget, list{"proxmox_download_file.image_a"})
}

func TestALaterPlanMayDoNoMoreThanWasShown(t *testing.T) {
	stopped := func(what string) string {
		return "the apply stopped, since it would now " + what +
			", which the plan did not show at this point; run cdk3s apply again"
	}
	leave := func(name, actions string) func(*stage) {
		return func(s *stage) { s.plans(s.Instance(contract.LeaveWorker, name), actions, "{}", "{}") }
	}
	vm := func(name, actions string) func(*stage) {
		return func(s *stage) { s.plans(s.VM(name), actions, "{}", "{}") }
	}
	own := func(address, actions string) func(*stage) {
		return func(s *stage) { s.plans(address, actions, "{}", "{}") }
	}
	for name, c := range map[string]struct {
		later         func(*stage)
		keepsOldNodes bool
		want          string
	}{
		"a further step":                {later: func(s *stage) { s.reruns("controller", scene.Version, "one") }},
		"a new step for a departure":    {later: leave("app2", "create")},
		"the removal":                   {later: (*stage).removesOld1},
		"the update":                    {later: vm("controller", "update"), keepsOldNodes: true},
		"the user's deletion, at first": {later: own("dns_record.old", "delete"), keepsOldNodes: true},
		"a clone that failed":           {later: vm("app1", "delete create"), keepsOldNodes: true},
		"the new node's step, at first": {
			later: func(s *stage) { s.reruns("app1", scene.Version, "one") }, keepsOldNodes: true,
		},
		"the new node's step, after it": {
			later: func(s *stage) { s.reruns("app1", scene.Version, "one") },
			want:  "the apply stopped before any old node left, since app1 has not joined; run cdk3s apply again",
		},
		"the departure, too early": {
			later: leave("old1", "delete"), keepsOldNodes: true, want: stopped("delete leave_worker[old1]"),
		},
		"its VM, too early":        {later: vm("old1", "delete"), keepsOldNodes: true, want: stopped("delete vm.old1")},
		"another departure":        {later: leave("old2", "delete"), want: stopped("delete leave_worker[old2]")},
		"a rebuild for an update":  {later: vm("controller", "delete create"), want: stopped("replace vm.controller")},
		"a resource of the user's": {later: own("dns_record.api", "update"), want: stopped("update dns_record.api")},
	} {
		shown, later := newStage(t), newStage(t)
		shown.addsApp1()
		shown.removesOld1()
		vm("controller", "update")(shown)
		own("dns_record.old", "delete")(shown)
		c.later(later)
		expect(t, name,
			shortAddresses.Replace(textOf(shown.plan(t).requireShown(later.saved, c.keepsOldNodes))), c.want)
	}
}

func TestNoVMGoesWithoutItsDeparture(t *testing.T) {
	const spread = "create_before_destroy has spread to leave_worker[app1], so the node would lose its VM without " +
		"leaving the cluster; take it off your resources that depend on the cluster, and apply that first"
	leave := contract.Names{}.Instance(contract.LeaveWorker, "app1")
	for name, c := range map[string]struct {
		address, actions string
		hasSpread        bool
		want             string
	}{
		"a cluster has left the program": {
			address: "terraform_data.edge_k3s_pins", actions: "delete",
			want: "the cluster with terraform_data.edge_k3s_pins is no longer in the program, so its VMs would go " +
				"with no check; put it back; to be rid of it, apply the stack with Terraform itself",
		},
		"a new cluster":                      {address: "terraform_data.edge_k3s_pins", actions: "create"},
		"a departure":                        {address: leave, actions: "delete"},
		"one that would come second":         {address: leave, actions: "create delete", want: spread},
		"one that the state has marked so":   {address: leave, actions: "delete", hasSpread: true, want: spread},
		"a marked one that is only updated":  {address: leave, actions: "update", hasSpread: true},
		"another step that would come first": {address: "terraform_data.k3s_rotation", actions: "create delete"},
	} {
		s := newStage(t)
		s.plans(c.address, c.actions, "{}", "{}")
		s.State.Instances[c.address] = tfstate.Instance{CreateBeforeDestroy: c.hasSpread}
		expect(t, name, shortAddresses.Replace(textOf(requireOrderlyDepartures(s.saved, s.State))), c.want)
	}
}

func TestWhichNodesAreAskedAboutTheirDisks(t *testing.T) {
	s := newStage(t)
	questions := func(err error) list { return short(newClusterPlan(s.live()).diskQuestions(s.saved, err)) }
	refusal := func(cluster string) error {
		detail := "Any sentence. " + contract.DisksUnchecked.Tag(cluster, "app1", "controller")
		return &tfrun.Failure{Errors: []tfrun.Diagnostic{{Detail: detail}}}
	}
	expect(t, "after a refusal", questions(refusal("k3s")),
		list{"disk_drift", "disk_edits[app1]", "disk_edits[controller]"})
	expect(t, "after another cluster's", questions(refusal("edge_k3s")), nil)

	s.plans(s.Instance(contract.DisksChanged, "app1"), "create", "null", "{}")
	expect(t, "with no earlier answer", questions(nil), nil)
	s.Store(s.Instance(contract.DiskCheck, "app1"), "{}")
	expect(t, "with one from a killed apply", questions(nil), list{"disk_edits[app1]"})
	s.replaces(s.Instance(contract.DiskCheck, "app1"))
	expect(t, "when the plan asks anyway", questions(nil), nil)
	s.Forget(s.LeaveOf("app1"))
	expect(t, "before its first login", questions(nil), list{"disk_baseline[app1]"})
	expect(t, "then, after a refusal", questions(refusal("k3s")),
		list{"disk_drift", "disk_baseline[app1]", "disk_edits[controller]"})
}

func TestWhichFailuresAnApplyTriesAgain(t *testing.T) {
	type failures = []tfrun.Diagnostic
	busy := tfrun.Diagnostic{
		Summary: "VM clone", Detail: "HTTP 500 - Reason: got no worker\nupid - start worker failed",
	}
	locked := tfrun.Diagnostic{Summary: "cfs-lock 'storage-shared' error: got lock request timeout"}
	full := tfrun.Diagnostic{Summary: "VM clone", Detail: "no space left on the storage"}
	for name, c := range map[string]struct {
		errors failures
		want   bool
	}{
		"a busy host, with a wrapped line": {failures{busy}, true},
		"a busy host and a busy storage":   {failures{busy, locked}, true},
		"a full storage":                   {failures{full}, false},
		"a busy host and a full storage":   {failures{busy, full}, false},
	} {
		expect(t, name, isTransient(&tfrun.Failure{Errors: c.errors}), c.want)
	}
}
