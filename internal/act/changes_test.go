package act

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
	"github.com/cdk3s/cdk3s/internal/testing/fakessh"
	"github.com/cdk3s/cdk3s/internal/testing/scene"
)

func TestWhatAPlanSaysOfANode(t *testing.T) {
	const worker, first = "192.0.2.21", "192.0.2.11"
	for name, c := range map[string]struct {
		arrange func(*stage)
		want    *NodeChange
	}{
		"nothing": {func(*stage) {}, nil},
		"a label": {
			func(s *stage) {
				s.Node("app1").Labels = map[string]string{"tier": "gpu"}
				s.reruns("app1", scene.Version, "one")
			},
			&NodeChange{Name: "app1", Address: worker, Action: Update, Reasons: list{"set label tier=gpu"}},
		},
		"settings": {
			func(s *stage) { s.reruns("app1", scene.Version, "two") },
			&NodeChange{Name: "app1", Address: worker, Action: RestartK3s, Reasons: list{"settings"}, Drains: true},
		},
		"memory that is pending": {
			pendingMemory,
			&NodeChange{
				Name: "app1", Address: worker, Action: RestartVM, Reasons: list{"memory 1024 → 2048 MiB"},
				Drains: true,
			},
		},
		"a pending change that is not ours": {
			func(s *stage) {
				s.GuestOf("app1").Settings = []pveclient.Setting{{Key: "vga", Pending: new(json.RawMessage(`"std"`))}}
			}, nil,
		},
		"a restart that was cut off": {
			func(s *stage) { s.Annotate("app1", contract.Held, "true") },
			&NodeChange{
				Name: "app1", Address: worker, Action: Update, Reasons: list{"uncordon after an unfinished restart"},
			},
		},
		"a disk that a failed apply has not grown": {
			func(s *stage) {
				s.GuestOf("app1").Config["scsi0"] = "local-lvm:vm-103-disk-0,size=10G"
				s.plans(s.VM("app1"), "update", `{"disk": [{"size": 10}]}`, `{"disk": [{"size": 20}]}`)
			},
			&NodeChange{Name: "app1", Address: worker, Action: Update, Reasons: list{"disks 10 → 20 GiB"}},
		},
		"a tag": {
			func(s *stage) { s.plans(s.VM("app1"), "update", `{"tags": []}`, `{"tags": ["a"]}`) },
			&NodeChange{Name: "app1", Address: worker, Action: Update, Reasons: list{"tags"}},
		},
		"a removal": {
			func(s *stage) {
				s.removesOld1()
				s.Store(s.Instance(contract.DiskEdits, "old1"),
					`{"triggers_replace": {"value": "/dev/a 20\n/dev/b 5 /srv/data\n/dev/c 7"}}`)
			},
			&NodeChange{
				Name: "old1", Address: "192.0.2.30", Action: Remove, Drains: true,
				LosesDisks: list{"/srv/data (5 GiB)", "scsi2 (7 GiB)"},
			},
		},
	} {
		s := newStage(t)
		c.arrange(s)
		var want []*NodeChange
		if c.want != nil {
			want = append(want, c.want)
		}
		expect(t, name, s.plan(t).Clusters[0].Nodes, want)
	}
}

func TestAnUpgradeTakesASnapshotAndKeepsTheAPI(t *testing.T) {
	s := newStage(t)
	s.Version = "v1.37.1+k3s1"
	s.reruns("controller", s.Version, "one")
	c := s.plan(t).Clusters[0]
	expect(t, "the reasons", c.Nodes[0].Reasons, list{"version"})
	expect(t, "the earlier version", c.FromVersion, scene.Version)
	expect(t, "the snapshot and the API", []bool{c.Snapshot, c.APIStaysUp}, []bool{true, true})
}

func TestWhenAPlanSaysThatTheAPIGoes(t *testing.T) {
	s := newStage(t, func(c *spec.Cluster) { c.Network.VIP = "" })
	s.State.Outputs = map[string]struct{ Value json.RawMessage }{"api_endpoint": {[]byte(`"https://192.0.2.11:6443"`)}}
	s.reruns("controller", scene.Version, "two")
	c := s.plan(t).Clusters[0]
	expect(t, "it stays up", c.APIStaysUp, false)
	expect(t, "the notes", c.Notes, list{
		"The API is away for clients while controller is, since their kubeconfig names it. " +
			"With network.vip it would stay up.",
	})
}

func TestWhatAPlanSaysOfAddons(t *testing.T) {
	s := newStage(t)
	s.replaces(s.Address(contract.Controllers))
	maps.Copy(s.Machine("controller").Addons, map[string]string{
		"cdk3s-addon-bumped": "a", "cdk3s-addon-gone": "b", "cdk3s-addon-long-gone": removedManifest,
	})
	maps.Copy(s.Addons,
		map[string]contract.Addon{"cdk3s-addon-bumped": {SHA256: "c", Version: "1.1"}, "cdk3s-addon-new": {}})
	s.Put("HelmChart", "bumped", `{"spec": {"version": "1.0"}}`)
	s.Put("Addon", "cdk3s-addon-bumped", `{"spec": {"checksum": "a"}}`)
	expect(t, "the add-ons", s.plan(t).Clusters[0].Addons, []AddonChange{
		{Name: "bumped", Action: "update", From: "1.0", To: "1.1"},
		{Name: "gone", Action: "uninstall"},
		{Name: "new", Action: "install"},
	})
	expect(t, "the findings beside those lines", s.plan(t).Untold(), nil)
}

func TestWhenNewNodesComeFirst(t *testing.T) {
	const first, last = "The new nodes are Ready before the old ones leave.", "The old nodes leave BEFORE the new " +
		"ones join, since "
	for name, c := range map[string]struct {
		arrange func(*stage)
		want    list
	}{
		"no new node": {func(s *stage) { s.reruns("app1", scene.Version, "one") }, nil},
		"a new node":  {(*stage).addsApp1, list{first}},
		"one that failed to join before": {
			func(s *stage) { s.reruns("app1", scene.Version, "one"); delete(s.Kubernetes.All("Node"), "k3s-app1") },
			list{first},
		},
		"one with the old address": {
			func(s *stage) { s.addsApp1(); s.Node("app1").Address = "192.0.2.30" },
			list{last + "app1 takes the address, hostname or VMID of old1."},
		},
		"one with the old VMID": {
			func(s *stage) { s.addsApp1(); s.Node("app1").VMID = 110 },
			list{last + "app1 takes the address, hostname or VMID of old1."},
		},
		"beside a dead controller that leaves": {
			func(s *stage) {
				s.addsApp1()
				s.Store(s.Instance(contract.LeaveController, "controller4"), "{}")
				s.plans(s.Instance(contract.LeaveController, "controller4"), "delete", "{}", "null")
			},
			list{
				last + "etcd takes no member while controller4 is down.",
				"Any saved snapshots on controller4 are first copied to the controllers that stay.",
			},
		},
	} {
		s := newStage(t)
		s.removesOld1()
		c.arrange(s)
		plan := s.plan(t).Clusters[0]
		expect(t, name, plan.Notes, c.want)
		expect(t, name+": whether it has newcomers", len(plan.newcomers) > 0, len(c.want) > 0 && c.want[0] == first)
	}
}

func TestWhatAnApplyDoesNotSucceedBeside(t *testing.T) {
	notReady := func(s *stage) { s.Kube("app1").Status.Conditions = nil }
	silent := func(s *stage) { s.Silence("app1") }
	isNotReady := list{"app1 is not Ready; see cdk3s logs app1, or rebuild it with: cdk3s replace app1"}
	for name, c := range map[string]struct {
		settings spec.Settings
		arrange  func(*stage)
		troubles list
		waits    bool
	}{
		"a healthy cluster": {arrange: func(*stage) {}},
		"a silent node": {arrange: silent, troubles: list{
			"app1 does not answer (timeout); if it is dead, run: cdk3s replace app1, or set operations.skip: [app1]",
		}},
		"one in operations.skip":   {arrange: func(s *stage) { silent(s); s.Node("app1").Skipped = true }},
		"one on a dead host":       {arrange: func(s *stage) { s.StopHost("pve2") }},
		"a twin that stays off":    {arrange: func(s *stage) { s.AddTwin("app1", 500).Status = "stopped" }},
		"a Node that is not Ready": {arrange: notReady, troubles: isNotReady, waits: true},
		"no API":                   {arrange: func(s *stage) { s.LoseAPI() }, troubles: list{"no API"}, waits: true},
		"a wiped controller": {
			arrange:  func(s *stage) { s.AnswerBlank("controller2", 101) },
			troubles: list{"controller2 has lost its data; rebuild it with: cdk3s replace controller2"},
		},
		"a CNI that the user has yet to install": {
			settings: spec.Settings{"flannel-backend": {"none"}}, arrange: notReady,
		},
	} {
		s := newStage(t, func(described *spec.Cluster) { described.K3s.Settings = c.settings })
		c.arrange(s)
		suspects := newClusterPlan(s.live()).suspects()
		expect(t, name, short(s.live().troubles(suspects)), c.troubles)
		expect(t, name+": whether it waits", s.live().mayRecover(suspects), c.waits)
	}
}

func TestAPlanNamesEachKeyThatItRevokes(t *testing.T) {
	key := func() (blob, fingerprint string) {
		private, _ := fakessh.NewKey(t)
		public, _ := ssh.NewPublicKey(private.Public())
		return base64.StdEncoding.EncodeToString(public.Marshal()), ssh.FingerprintSHA256(public)
	}
	mine, _ := key()
	old, oldName := key()
	added, addedName := key()
	for name, c := range map[string]struct {
		described     list
		areKeysListed bool
		want          list
	}{
		"an edited list": {
			list{mine, added}, true, list{"REVOKE the SSH key " + oldName, "add the SSH key " + addedName},
		},
		"a token in it":    {list{mine, ""}, true, list{"may REVOKE the SSH key " + oldName}},
		"no list any more": {nil, true, list{"REVOKE the SSH keys that ssh.publicKeys had"}},
		"never a list":     {nil, false, list{"check it against the description again"}},
	} {
		s := newStage(t)
		s.SSHKeys, s.Machine("app1").SSHKeys, s.Machine("app1").AreKeysListed = c.described,
			list{mine, old}, c.areKeysListed
		s.reruns("app1", scene.Version, "one")
		expect(t, name, s.plan(t).Clusters[0].Nodes[0].Reasons, c.want)
	}
}

func TestGrowingWithANewVIPDoesNotPromiseTheAPI(t *testing.T) {
	s := newStage(t)
	s.State.Outputs = map[string]struct{ Value json.RawMessage }{"api_endpoint": {[]byte(`"https://192.0.2.11:6443"`)}}
	s.reruns("controller", scene.Version, "two")
	expect(t, "with three controllers", s.plan(t).Clusters[0].Notes,
		list{"The API is away for clients while controller is, since their kubeconfig names it."})
	for _, name := range (list{"controller2", "controller3"}) {
		s.Unbuild(name)
		s.plans(s.VM(name), "create", "null", "{}")
	}
	c := s.plan(t).Clusters[0]
	expect(t, "from one, it stays up", c.APIStaysUp, false)
	expect(t, "from one", c.Notes, list{
		"The API is away while a controller restarts. With three controllers it would stay up.",
		"Afterwards, any saved snapshots are copied to controller2, controller3.",
	})
}
