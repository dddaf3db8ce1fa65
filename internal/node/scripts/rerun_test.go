package scripts_test

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/fakenode"
)

var everyKill = flag.Bool("every-kill", false, "kill each job after every one of its changes, and run it again")

// A job is what an apply or a command does on one node.
type job struct {
	from  func(*testing.T) *scene
	steps []scripts.Step
}

var (
	onAController = []scripts.Step{scripts.Prepare, scripts.Join, scripts.Change}
	onTheFirst    = []scripts.Step{scripts.Prepare, scripts.Bootstrap, scripts.Join, scripts.Change}
	onAWorker     = []scripts.Step{scripts.Install}
)

func with(from func(*testing.T) *scene, arrange func(*scene)) func(*testing.T) *scene {
	return func(t *testing.T) *scene {
		s := from(t)
		arrange(s)
		return s
	}
}

var jobs = map[string]job{
	"a new cluster": {with(blank, func(s *scene) {
		s.upload["addon/cdk3s-dns"], s.bootstrap["tls/server-ca.crt"] = "kind: ConfigMap", "our CA"
		s.set("labels", "rack=r1", "taints", "only=etcd:NoSchedule")
	}), onTheFirst},
	"a new controller": {
		with(prepared, func(s *scene) { s.Cluster.AddController(third, thirdAddress, version) }),
		[]scripts.Step{scripts.Join, scripts.Change},
	},
	"a new worker": {with(newWorker, func(s *scene) {
		s.attach(fakenode.Disk{})
		s.set("reports-disks", "true", "disk-count", "2")
		s.upload["script/report-disks"] = "report"
	}), onAWorker},
	"an existing machine": {ownedMachine, []scripts.Step{scripts.Contact, scripts.Install}},
	"an adoption":         {with(adoptable, func(s *scene) { s.set("as-is", "true") }), onAController},
	"an upgrade":          {with(controller, func(s *scene) { s.set("version", nextVersion) }), onAController},
	"a worker's edit": {with(worker, func(s *scene) {
		s.set("settings", "two", "system-disk", "30")
		s.Sysctls, s.upload["os-sysctls"] = map[string]string{mapCount: "65530"}, mapCount+" = 1"
		s.Write("/etc/motd", "the image's")
		s.upload["os-file/etc/motd"], s.upload["file/registries.yaml"] = "0644\nours", "{}"
		s.upload["keys"] += otherKey
	}), onAWorker},
	"a departure":    {leavingController, []scripts.Step{scripts.Leave, scripts.Forget}},
	"an uninstall":   {joinedMachine, []scripts.Step{scripts.Uninstall}},
	"a rotation":     {rekeying, []scripts.Step{scripts.Rekey, scripts.MakeRoom, scripts.Join, scripts.Change}},
	"data set aside": {sentASnapshot, []scripts.Step{scripts.SetAside}},
	"a restore": {with(sentASnapshot, func(s *scene) {
		s.succeeds(scripts.SetAside)
		s.down(secondAddress, thirdAddress)
		s.set("is-restore", "true")
		s.bootstrap["restore"] = records + "restore/snapshot"
	}), onTheFirst},
}

// outcome is what the runs of a job have left and done.
type outcome struct {
	Lasting map[string]string
	Actions map[string]bool
}

// run stops at a kill, and reports whether there was one.
func (j job) run(s *scene, o *outcome) (isKilled bool) {
	s.t.Helper()
	for _, step := range j.steps {
		if step == scripts.SetAside {
			s.Write(records+"restore.incoming", fakenode.Snapshot)
		}
		result := s.run(step)
		for _, change := range result.Changes {
			// A step asks systemd whether it must reload, and the fake one never must.
			if !strings.Contains(change, "/") && change != "systemctl daemon-reload" {
				o.Actions[change] = true
			}
		}
		if result.Status == -1 {
			return true
		} else if result.Status != 0 {
			s.t.Fatalf("%s ended with status %d:\n%s", step, result.Status, result.Output)
		}
	}
	o.Lasting = s.Lasting()
	// k3s writes this only at a second start.
	delete(o.Lasting, server+"cred/passwd")
	return false
}

func TestARerunAfterAnyKillEndsAsIfThereWasNone(t *testing.T) {
	if !*everyKill {
		t.Skip("it runs each job dozens of times; ask for it with -every-kill")
	}
	for name, j := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, want := j.from(t), outcome{Actions: map[string]bool{}}
			counter := s.CountChanges()
			expect(t, "it ends, and changes something", !j.run(s, &want) && counter.Changes > 0, true)
			for change := 1; change <= counter.Changes; change++ {
				t.Run(fmt.Sprint("after change ", change), func(t *testing.T) {
					t.Parallel()
					s, got := j.from(t), outcome{Actions: map[string]bool{}}
					s.CountChanges().KillAt = change
					expect(t, "it is killed, and the rerun ends", j.run(s, &got) && !j.run(s, &got), true)
					if diff := cmp.Diff(want, got); diff != "" {
						t.Error(diff)
					}
				})
			}
		})
	}
}

// A redirection empties its file first, so a kill would leave it empty.
func TestNoScriptOverwritesALastingFile(t *testing.T) {
	overwritten := regexp.MustCompile(`(?:^|[\s)])>("[^"]+"|/[^\s;)]+)`)
	working := regexp.MustCompile(`(\.new|\.log|-new|/dev/null|/cgroup\.kill)"?$|^"\$(new|next|patch|folder/.*|` +
		`downloads/checksums|state/(environment|command|keys\.dropped|keys\.revoked|s3-ca\.crt))"$`)
	for _, step := range allSteps(t) {
		for _, match := range overwritten.FindAllStringSubmatch(step.Script(nil), -1) {
			if !working.MatchString(match[1]) {
				t.Errorf("%s overwrites %s; use write_whole", step, match[1])
			}
		}
	}
}
