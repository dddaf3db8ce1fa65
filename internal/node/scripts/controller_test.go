package scripts_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/fakenode"
)

func TestABlankVMBecomesACluster(t *testing.T) {
	t.Parallel()
	s := blank(t)
	s.upload["addon/cdk3s-dns"] = "kind: ConfigMap"
	s.bootstrap["tls/server-ca.crt"] = "our CA"
	s.set("labels", "rack=r1", "taints", "a.io/agent-not-ready:NoExecute only=etcd:NoSchedule", "vip", vip)

	s.succeeds(scripts.Prepare, "downloading k3s")
	expect(t, "k3s is installed by prepare", s.Has(k3sFile), false)
	s.succeeds(scripts.Bootstrap, "starting a new cluster", "Ready")
	s.succeeds(scripts.Join)
	s.succeeds(scripts.Change, "up to date")
	s.Cluster.Servers[vip] = fakenode.Serving
	s.succeeds(scripts.AwaitVIP)

	s.expectFile(records+"format", "1\n")
	s.expectFile(records+"revision", version+" one\n")
	s.expectFile(configFile, goodConfig)
	s.expectFile(server+"tls/server-ca.crt", "our CA")
	s.expectFile(server+"manifests/cdk3s-dns.yaml", "kind: ConfigMap")
	expect(t, "members", len(s.Cluster.Members), 1)
	expect(t, "machine", s.node(first).Annotations["cdk3s.io/machine"], "mac")
	expect(t, "label", s.node(first).Labels["rack"], "r1")
	expect(t, "the taints that were set through the API", fmt.Sprint(s.node(first).Taints), "map[only:NoSchedule:etcd]")
	expect(t, "the upload stays", s.Has(fakenode.Home+"/.ssh/cdk3s-values"), false)
}

func TestNoSecondClusterStartsBesideOneThatAnswers(t *testing.T) {
	for address, state := range map[string]fakenode.Server{
		secondAddress: fakenode.Serving, thirdAddress: fakenode.Starting, vip: fakenode.Serving,
	} {
		t.Run(address, func(t *testing.T) {
			t.Parallel()
			s := prepared(t)
			s.set("vip", vip)
			s.Cluster.Servers[secondAddress] = fakenode.Silent
			s.Cluster.Servers[address] = state
			s.Cluster.Authorities[vip] = "our CA\n"
			s.expectChanges(s.succeeds(scripts.Bootstrap, "the cluster exists already"))
		})
	}
}

func TestARebuiltControllerJoinsThroughAPeerThatServes(t *testing.T) {
	t.Parallel()
	s := prepared(t)
	s.Cluster.Servers[secondAddress] = fakenode.Starting
	s.Cluster.AddController(third, thirdAddress, version)
	s.succeeds(scripts.Join, "Ready")
	s.expectFile(joinFile, "server: https://"+thirdAddress+":6443\ntoken: "+token+"\n")
	expect(t, "members", len(s.Cluster.Members), 2)
}

func TestAZippedSnapshotIsRestoredOnce(t *testing.T) {
	t.Parallel()
	var zipped strings.Builder
	archive := zip.NewWriter(&zipped)
	file, err := archive.Create("daily")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.Write([]byte(fakenode.Snapshot)); errors.Join(err, archive.Close()) != nil {
		t.Fatal("cannot zip the snapshot")
	}
	s := prepared(t)
	s.Write("/root/daily.zip", zipped.String())
	s.Write(records+"snapshot/a-killed-restore's", "another snapshot")
	s.bootstrap["restore"], s.bootstrap["workers"] = "/root/daily.zip", app
	s.Cluster.AddController(second, secondAddress, version)
	s.down(secondAddress)
	for _, name := range []string{app, "k3s-gone"} {
		s.Cluster.AddWorker(name, version).Annotations["cdk3s.io/machine"] = "mac"
	}

	s.succeeds(scripts.Bootstrap, "restoring /root/daily.zip", "removing k3s-gone")
	expect(t, "Nodes", len(s.Cluster.Nodes), 2)
	expect(t, "the worker's mark", s.node(app).Annotations["cdk3s.io/attempt"], "restored")
	s.expectChanges(s.succeeds(scripts.Bootstrap, "the cluster exists already"))
}

func TestAnUpgradeTakesASnapshotAndRestartsOnce(t *testing.T) {
	t.Parallel()
	s := controller(t)
	s.set("version", nextVersion)
	s.succeeds(scripts.Prepare)
	s.expectFile(server+"db/snapshots/before-upgrade-from-v1.35.4-k3s1", fakenode.Snapshot)
	expect(t, "version after prepare", s.node(first).Version, version)
	s.succeeds(scripts.Change, "Ready")
	expect(t, "version", s.node(first).Version, nextVersion)
	s.expectChanges(s.succeeds(scripts.Change))
}

func TestAnUpgradeGoesOnWithoutASnapshot(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*scene)
		says    string
	}{
		"where it may be the repair": {(*scene).Stop, "WARNING: k3s is not healthy here"},
		"once it has begun":          {func(s *scene) { s.node(second).Version = nextVersion }, "done"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := controller(t)
			s.set("version", nextVersion)
			c.arrange(s)
			s.succeeds(scripts.Prepare, c.says)
			expect(t, "there is a snapshot", s.Has(server+"db/snapshots"), false)
		})
	}
}

func TestALoneControllerOnSQLiteRestarts(t *testing.T) {
	t.Parallel()
	s := prepared(t)
	s.Write(configFile, goodConfig)
	s.Start("k3s")
	s.Write(server+"manifests/ccm.yaml", "k3s's own")
	s.succeeds(scripts.Change, "starting k3s")
	expect(t, "members", len(s.Cluster.Members), 0)
}

func TestThePatchThatEtcdNeedsOpensTheNextMinor(t *testing.T) {
	for from, to := range map[string]string{"v1.33.7+k3s3": "v1.34.3+k3s1", "v1.36.10+k3s1": "v1.37.1+k3s1"} {
		t.Run(from, func(t *testing.T) {
			t.Parallel()
			s := controller(t)
			upgrade(from, to)(s)
			s.succeeds(scripts.Prepare, "downloading k3s "+to)
		})
	}
}

func TestBadSettingsAreRolledBack(t *testing.T) {
	t.Parallel()
	s := controller(t)
	s.upload["file/cdk3s/new.yaml"] = "new"
	s.upload[configValue] = `{"token":"K10abcd::server:` + token + `","no-such-flag":true}`
	s.Write(records+"desired", encoded(s.upload))
	s.set("settings", "two")

	result := s.run(scripts.Change)
	expect(t, "status", result.Status, 1)
	expect(t, "the log is shown without the token",
		strings.Contains(result.Output, "cannot start with token (token)"), true)
	s.expectFile(configFile, goodConfig)
	s.expectFile(records+"revision", version+" one\n")
	expect(t, "the new file stays", s.Has("/etc/rancher/k3s/cdk3s/new.yaml"), false)
	expect(t, "server", s.Cluster.Servers[firstAddress], fakenode.Serving)
}

func TestAnUndoneDepartureLosesOurCordonOnly(t *testing.T) {
	t.Parallel()
	s := controller(t)
	s.cordon(first)
	s.succeeds(scripts.Change)
	expect(t, "unschedulable", s.node(first).Unschedulable, false)

	s.node(first).Unschedulable = true
	s.expectChanges(s.succeeds(scripts.Change))
}

func TestMakingRoomRemovesAnEarlierMachineAndTriesNewSettings(t *testing.T) {
	t.Parallel()
	s := controller(t)
	s.describe("debug")
	s.node(third).Annotations["cdk3s.io/machine"] = "earlier"
	s.down(thirdAddress)
	// A restart of one of the two that are left would end the quorum.
	s.expectChanges(s.succeeds(scripts.MakeRoom), "member/"+third+"-0a1b2c3d", "node/"+third)

	s.Cluster.Members = s.Cluster.Members[:1]
	s.succeeds(scripts.MakeRoom, "starting k3s")
	s.expectFile(records+"revision", version+" two\n")
}

func TestAMemberStillTriesWhatComesWithANewVIP(t *testing.T) {
	for name, arrange := range map[string]func(*scene){
		"a flag":    func(s *scene) { s.describeVIP(`"disable+":["servicelb"],`) },
		"a file":    func(s *scene) { s.upload["file/registries.yaml"] = "{}"; s.describeVIP("") },
		"a version": func(s *scene) { s.describeVIP(""); s.Write(records+"revision", "v1.35.3+k3s1 one\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := controller(t)
			s.Cluster.Members = s.Cluster.Members[:1]
			arrange(s)
			s.succeeds(scripts.MakeRoom, "starting k3s")
		})
	}
}

func TestARestartNeedsAWholeListOfMembers(t *testing.T) {
	const own = `"name":"k3s-controller-0a1b2c3d","peerURLs":["https://192.0.2.11:2380"]`
	for name, answer := range map[string]string{
		"nothing":        "",
		"no members":     `{"members":[]}`,
		"cut short":      `{"members":[{"ID":1,` + own + `},`,
		"made up":        `{"members":[{` + own + `}]}`,
		"no address":     `{"members":[{"ID":1,` + own + `},{"ID":2,"name":"k3s-controller2-0a1b2c3d"}]}`,
		"only a learner": `{"members":[{"ID":1,` + own + `,"isLearner":true}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := refusal{step: scripts.Hold, from: controller, says: "etcd's members cannot be read"}
			r.arrange = func(s *scene) { s.Answer("/db/info", answer) }
			if err := r.try(t, nil); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAControllerIsHeldAndResumed(t *testing.T) {
	t.Parallel()
	s := controller(t)
	// A learner that is down has no vote to miss.
	s.Answer("/db/info", strings.Replace(spacedMembers, "\n]",
		`, {"ID": 4, "peerURLs": ["https://192.0.2.14:2380"], "isLearner": true}]`, 1))
	s.expectChanges(s.succeeds(scripts.Hold), "drain "+first, "node/"+first)
	s.succeeds(scripts.Resume, "Ready")
	expect(t, "unschedulable", s.node(first).Unschedulable, false)
}

func TestWatchNamesADeadControllerThatWasInTheCluster(t *testing.T) {
	t.Parallel()
	s := controller(t)
	s.down(thirdAddress)
	s.values["controllers"] += "\ncontroller4 k3s-controller4 192.0.2.14"
	result := s.succeeds(scripts.Watch, third+" does not answer", "operations.skip: [controller3]")
	expect(t, "warnings", strings.Count(result.Output, "WARNING"), 1)
}

func TestAManifestIsAppliedAndRemoved(t *testing.T) {
	t.Parallel()
	s := controller(t)
	s.set("upload", "manifest")
	s.Write(fakenode.Home+"/.ssh/manifest", "kind: Secret")
	s.expectChanges(s.succeeds(scripts.ApplyManifest), fakenode.Home+"/.ssh/manifest",
		records+"manifests", "apply Secret")
}

func TestAnAdoptedControllerIsNotRestarted(t *testing.T) {
	t.Parallel()
	s := adoptable(t)
	s.set("as-is", "true")
	changes := slices.Concat(s.succeeds(scripts.Prepare, "taking over").Changes, s.succeeds(scripts.Change).Changes)
	expect(t, "k3s was stopped", slices.Contains(changes, "systemctl stop"), false)
	s.expectFile(records+"cluster", clusterID+"\n")
}
