package act

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/etcdsnapshot"
	"github.com/cdk3s/cdk3s/internal/observe"
	"github.com/cdk3s/cdk3s/internal/remote"
	"github.com/cdk3s/cdk3s/internal/testing/fakesnapshot"
	"github.com/cdk3s/cdk3s/internal/testing/scene"
)

func keys(names ...string) (revisions []fakesnapshot.Revision) {
	for _, name := range names {
		revisions = append(revisions, fakesnapshot.Revision{Key: name})
	}
	return revisions
}

func snapshotFileOf(t *testing.T, revisions ...fakesnapshot.Revision) string {
	file := filepath.Join(t.TempDir(), "snapshot")
	expect(t, "writing the snapshot", os.WriteFile(file, fakesnapshot.Bytes(t, revisions...), 0o600), nil)
	return file
}

func openedSnapshot(t *testing.T, revisions ...fakesnapshot.Revision) *etcdsnapshot.Snapshot {
	snapshot, err := etcdsnapshot.Open(snapshotFileOf(t, revisions...))
	expect(t, "opening the snapshot", err, nil)
	t.Cleanup(snapshot.Close)
	return snapshot
}

func (s *stage) restoration(t *testing.T) *Restoration {
	s.intent.Restore, s.Cluster = true, abandoned(s.Cluster)
	r := &Restoration{Plan: s.plan(t), source: "daily"}
	r.takePlan(&observe.Stack{})
	return r
}

func (s *stage) silenceKnown(name string) {
	s.Silence(name)
	s.Remote = remote.Client{HostKeys: map[string]string{s.Node(name).Address: "key"}}
}

func TestOnlyTheClustersOwnSnapshotOfAFittingVersionIsTaken(t *testing.T) {
	t.Parallel()
	s := newStage(t, func(c *spec.Cluster) { c.K3s.Version = "v1.36.4+k3s1" })
	hash := func(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }
	s.ID = hash("first")
	s.Store(s.Address(contract.Rotation), `{"triggers_replace": {"value": %q}}`,
		`{"server": "third", "earlier": ["second"]}`)
	const another = "no token in the Terraform state opens it, so it is another cluster's, " +
		"or from after a later rotation"
	wrongVersion := "it is from k3s %s, and v1.36.4+k3s1 cannot take that data; set k3s.version: %[1]s"
	for _, c := range [][3]string{
		{"first", "v1.36.9+k3s1", ""}, {"second", "v1.35.1+k3s1", ""}, {"third", "", ""},
		{"fourth", "v1.36.4+k3s1", another}, {"", "v1.36.4+k3s1", another},
		{"first", "v1.37.0+k3s1", fmt.Sprintf(wrongVersion, "v1.37.0+k3s1")},
		{"first", "v1.34.9+k3s1", fmt.Sprintf(wrongVersion, "v1.34.9+k3s1")},
	} {
		file := snapshotFileOf(t, append(keys("/bootstrap/"+hash(c[0])[:12]), fakesnapshot.Node("k3s", c[1]))...)
		snapshot, err := s.live().openSnapshot(t.Context(), file)
		snapshot.Close()
		_, cause, _ := strings.Cut(textOf(err), "is as it was: ")
		expect(t, c[0]+" "+c[1], cause, c[2])
	}
}

func TestARestoreLeavesNoControllerOut(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*stage)
		lost    list
		refusal string
	}{
		"a live cluster": {arrange: func(s *stage) { s.Remote.HostKeys = map[string]string{"192.0.2.11": "key"} }},
		"VMs that are gone or stopped": {arrange: func(s *stage) {
			s.DeleteVM("controller")
			s.StopVM("controller2")
		}},
		"a host that is down":   {arrange: func(s *stage) { s.StopHost("pve2") }, lost: list{"controller2"}},
		"a silent one":          {arrange: func(s *stage) { s.silenceKnown("controller3") }, lost: list{"controller3"}},
		"one that is still new": {arrange: func(s *stage) { s.Silence("controller3") }},
		"a skipped one": {
			arrange: func(s *stage) { s.Node("controller2").Skipped = true },
			refusal: "a restore needs every controller; take controller2 out of operations.skip",
		},
		"one in maintenance": {
			arrange: func(s *stage) { s.Annotate("controller2", contract.Maintenance, "pve2") },
			refusal: "a restore needs every controller, and controller2 is in maintenance; " +
				"end it with: cdk3s maintenance pve2 --end",
		},
		"no state": {
			arrange: func(s *stage) { s.ID = "" },
			refusal: "the state has no cluster, and only the token in a cluster's state opens its snapshots",
		},
	} {
		s := newStage(t)
		c.arrange(s)
		lost, err := s.live().lostControllers()
		expect(t, name+": the lost ones", lost, c.lost)
		expect(t, name+": the refusal", textOf(err), c.refusal)
	}
}

func TestARestoreSavesFirstAndTellsOfEveryNode(t *testing.T) {
	s := newStage(t)
	s.replaces(s.VM("controller3"))
	r := s.restoration(t)
	var verbs, lines list
	for _, a := range r.Plan.actions {
		verbs = append(verbs, string(a.verb))
	}
	for _, change := range r.cluster.Nodes {
		lines = append(lines, fmt.Sprint(change.Name, " ", change.Action, " ", change.Drains))
	}
	expect(t, "the actions", verbs,
		list{"save what is there", "prepare", "hand the snapshot over", "apply", "share the snapshots with"})
	expect(t, "the lines", lines, list{
		"controller restore false", "controller2 restore false", "controller3 rebuild false", "app1 restart-k3s false",
	})
	expect(t, "the repeated steps", short(r.Plan.options.Replace),
		list{"bootstrap", "prepare[controller]", "prepare[controller2]", "prepare[controller3]"})
	expect(t, "the shown plan is applied", r.Plan.isShownPlanValid(), false)
	expect(t, "the run", r.Plan.run().String(), `{"k3s":{"restore":"/var/lib/cdk3s/restore/snapshot"}}`)
}

func TestARestoreDeletesNoVMUnasked(t *testing.T) {
	s := newStage(t)
	s.removesOld1()
	expect(t, "a removal", textOf(s.restoration(t).requireNoRemoval(s.saved)),
		"nothing was changed, since this would also remove old1; keep it in the description until the cluster is back")
	delete(s.saved.Changes, s.VM("old1"))
	expect(t, "the removal of a node without a VM", s.restoration(t).requireNoRemoval(s.saved), nil)

	s = newStage(t)
	for _, name := range []string{"controller", "controller2", "app1"} {
		s.Silence(name)
	}
	// Only controller2 is a silent controller whose VM goes.
	s.replaces(s.LeaveOf("controller"))
	s.removesOld1()
	for _, name := range []string{"controller2", "controller3", "app1"} {
		s.replaces(s.VM(name))
	}
	r := s.restoration(t)
	expect(t, "with an unread snapshot", textOf(r.requireConsent(s.saved)), "nothing was changed, since controller2 "+
		"does not answer, and its VM goes only for a snapshot that has been read; "+
		"stop or delete that VM, or give a file")
	r.snapshot = &etcdsnapshot.Snapshot{}
	expect(t, "unnamed", r.requireConsent(s.saved), error(&NeedsConsent{
		Nodes: list{"controller2"}, Losses: list{"controller2: all on its VM, which does not answer"},
	}))
	r.cluster.discards = list{"controller2"}
	expect(t, "named", r.requireConsent(s.saved), nil)
}

func TestRevokedKubeconfigsStayRevokedOrAreNamed(t *testing.T) {
	t.Parallel()
	const accounts = "/registry/serviceaccounts/cdk3s-users/"
	r := &Restoration{snapshot: openedSnapshot(t, keys(
		accounts+"default", accounts+"cdk3s-audit-aaaaaaaa", accounts+"cdk3s-ex-staff-bbbbbbbb",
		"/registry/rolebindings/shop/cdk3s-ex-staff-bbbbbbbb", "/registry/rolebindings/shop/cdk3s-audit-aaaaaaaa",
	)...)}
	expect(t, "unknown: what is deleted", r.revoked(), "")
	expect(t, "unknown: the notes", r.aboutKubeconfigs(), list{
		"The limited kubeconfigs of audit, ex-staff may work, even if they were revoked after the snapshot. " +
			"To end one, run: cdk3s kubeconfig --user NAME --revoke",
	})

	later := time.Now().Add(time.Hour)
	r.knowsGrants, r.grants = true, []Grant{
		{account: "cdk3s-audit-aaaaaaaa", Expires: later}, {account: "cdk3s-new-cccccccc", Expires: later},
		{account: "cdk3s-expired-dddddddd"},
	}
	expect(t, "what is deleted", linesOf(r.revoked()), list{
		"clusterrolebinding cdk3s-ex-staff-bbbbbbbb cdk3s-users", "rolebinding cdk3s-ex-staff-bbbbbbbb shop",
		"serviceaccount cdk3s-ex-staff-bbbbbbbb cdk3s-users",
	})
	expect(t, "the notes", r.aboutKubeconfigs(), list{
		"The revoked kubeconfigs of ex-staff stay revoked.",
		"The kubeconfigs that were made since for new stop working.",
	})
}

func TestAHalfRestoredClusterDoesNotPassForTheEarlierOne(t *testing.T) {
	s := newStage(t)
	s.Machine("controller").Restoring = "daily"
	expect(t, "while others serve", s.live().isIntact(), true)
	s.Machine("controller2").ServesAPI, s.Machine("controller3").ServesAPI = false, false
	expect(t, "once only it serves", s.live().isIntact(), false)
}

func TestARebuildResumesOnlyFromARecentSnapshotAndOverNoData(t *testing.T) {
	p := &Project{Home: t.TempDir()}
	folder, now := filepath.Join(p.Home, "k3s.snapshots"), scene.New(t).Time
	expect(t, "making the folder", os.Mkdir(folder, 0o700), nil)
	for name, age := range map[string]time.Duration{"before-replace-1": 2, "before-replace-2": 3, "by-hand-3": 1} {
		file := filepath.Join(folder, name)
		expect(t, "writing", os.WriteFile(file, nil, 0o600), nil)
		expect(t, "dating", os.Chtimes(file, now, now.Add(-age*time.Hour)), nil)
	}
	for name, c := range map[string]struct {
		controllers int
		arrange     func(*stage)
		want        string
	}{
		"its VM is gone": {1, func(s *stage) {
			s.silenceKnown("controller")
			s.DeleteVM("controller")
		}, "before-replace-1"},
		"its VM is new": {1, func(s *stage) { s.Silence("controller") }, "before-replace-1"},
		"it is silent":  {1, func(s *stage) { s.silenceKnown("controller") }, ""},
		"it is blank":   {1, func(s *stage) { s.Machine("controller").HasDatastore = false }, "before-replace-1"},
		"half restored": {1, func(s *stage) { s.Machine("controller").Restoring = "file" }, "before-replace-1"},
		"it has data":   {1, func(*stage) {}, ""},
		"one of three":  {3, func(s *stage) { s.DeleteVM("controller") }, ""},
		"a day has passed": {1, func(s *stage) {
			s.DeleteVM("controller")
			s.Time = s.Time.Add(resumableFor)
		}, ""},
	} {
		s := newStage(t, func(d *spec.Cluster) { d.Controllers.Count = c.controllers })
		c.arrange(s)
		expect(t, name, strings.TrimPrefix(p.snapshotToResumeFrom(s.live()), folder+string(filepath.Separator)), c.want)
	}
}
