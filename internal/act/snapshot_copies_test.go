package act

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/etcdsnapshot"
	"github.com/cdk3s/cdk3s/internal/progress"
	"github.com/cdk3s/cdk3s/internal/remote"
	"github.com/cdk3s/cdk3s/internal/testing/fakesnapshot"
	"github.com/cdk3s/cdk3s/internal/testing/fakessh"
)

// disks gives each controller a folder of snapshots in a temporary folder, behind a bastion on loopback.
// The commands that copy run in a real shell.
type disks struct {
	root string
	live *Live
	said strings.Builder
	// cutsShort makes a controller send only the start of a file.
	cutsShort bool
	// beforeSending, if set, runs as a controller is asked for a file.
	beforeSending func()
}

var savedAt = time.Unix(1790000000, 0)

func newDisks(t *testing.T, s *stage, files ...string) *disks {
	if runtime.GOOS != "linux" {
		t.Skip("the nodes' commands need GNU's tools")
	}
	d := &disks{root: t.TempDir()}
	for _, file := range files {
		file = filepath.Join(d.root, file)
		expect(t, "making the folder", os.MkdirAll(filepath.Dir(file), 0o700), nil)
		expect(t, "writing the file", os.WriteFile(file, []byte("\x00\xff"+filepath.Base(file)), 0o600), nil)
		expect(t, "dating it", os.Chtimes(file, savedAt, savedAt), nil)
	}
	names := map[string]string{"192.0.2.30:22": "old1"}
	for _, n := range s.Nodes {
		names[n.Address+":22"] = n.Name
	}
	server := fakessh.Serve(t, fakessh.Hosts{Run: func(command fakessh.Command) (string, int) {
		return d.run(filepath.Join(d.root, names[command.Address]), command)
	}})
	s.Remote = remote.Client{Settings: spec.SSH{
		User: "ubuntu", Port: 22, PrivateKeyFile: server.KeyFile,
		Bastion: &spec.Bastion{Host: "127.0.0.1", Port: server.Port, User: "jump", PrivateKeyFile: server.KeyFile},
	}}
	d.live = (&Project{Board: progress.New(&d.said)}).live(s.Picture, s.intent)
	return d
}

func (d *disks) run(folder string, command fakessh.Command) (string, int) {
	line := strings.TrimPrefix(command.Line, "sudo -n ")
	if strings.HasPrefix(line, "cat ") && d.beforeSending != nil {
		d.beforeSending()
	}
	switch {
	case strings.Contains(command.Stdin, "saved_snapshots"):
		line = `echo "$0"; [ ! -d "$0" ] || find "$0" -type f -printf '%f %s %T@\n'`
	case strings.Contains(line, "$(cat)"):
		return "by-hand-2\n", 0
	case strings.HasPrefix(line, "cat ") && d.cutsShort:
		line += " | head -c 3"
	}
	shell := exec.Command("sh", "-c", line, folder)
	shell.Stdin = strings.NewReader(command.Stdin)
	output, _ := shell.Output()
	return string(output), shell.ProcessState.ExitCode()
}

// files lists all files, and marks one that differs from its original.
func (d *disks) files() (files list) {
	_ = fs.WalkDir(os.DirFS(d.root), ".", func(file string, entry fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(filepath.Join(d.root, file)); err == nil {
			info, _ := entry.Info()
			if string(content) != "\x00\xff"+entry.Name() || !info.ModTime().Equal(savedAt) || info.Mode() != 0o600 {
				file += " (differs)"
			}
			files = append(files, file)
		}
		return nil
	})
	return files
}

func TestASavedSnapshotReachesEveryController(t *testing.T) {
	d := newDisks(t, newStage(t), "controller/by-hand-2", "controller3/earlier-1")
	saved, err := d.live.SaveSnapshot(t.Context(), "by-hand")
	expect(t, "the error", textOf(err)+d.said.String(), "")
	expect(t, "the snapshot", saved, Snapshot{Name: "by-hand-2", Node: "controller, controller2, controller3"})
	expect(t, "the files", d.files(), list{
		"controller/by-hand-2", "controller/earlier-1", "controller2/by-hand-2", "controller2/earlier-1",
		"controller3/by-hand-2", "controller3/earlier-1",
	})
}

func TestACopyThatIsCutShortLeavesNoFile(t *testing.T) {
	d := newDisks(t, newStage(t), "controller/by-hand-2", "controller2/by-hand-2")
	d.cutsShort = true
	saved, _ := d.live.SaveSnapshot(t.Context(), "by-hand")
	expect(t, "its holders", saved.Node, "controller, controller2")
	expect(t, "the files", d.files(), list{"controller/by-hand-2", "controller2/by-hand-2"})
	expect(t, "the warning", d.said.String(),
		"warning: the snapshot by-hand-2 was not copied to controller3: Process exited with status 1\n")
}

func TestControllersThatLeavePassTheirSnapshotsOn(t *testing.T) {
	s := newStage(t)
	s.replaces(s.VM("controller2"))
	s.Store(s.Instance(contract.LeaveController, "old1"),
		`{"input": {"value": {"address": "192.0.2.30", "hostname": "k3s-old1"}}}`)
	s.plans(s.Instance(contract.LeaveController, "old1"), "delete", "{}", "null")
	d := newDisks(t, s, "controller2/rebuilt-1", "old1/removed-2")

	plan := s.plan(t)
	expect(t, "the actions", short(plan.actions),
		list{"pass on the snapshots of old1, controller2", "apply", "share the snapshots with controller2"})
	expect(t, "the error", (&Project{}).perform(t.Context(), plan, plan.actions[0]), nil)
	expect(t, "the files", d.files(), list{
		"controller/rebuilt-1", "controller/removed-2", "controller2/rebuilt-1",
		"controller3/rebuilt-1", "controller3/removed-2", "old1/removed-2",
	})
}

func TestOnlyTheNewestSnapshotFromBeforeAnUpgradeIsShared(t *testing.T) {
	const older, newer = "before-upgrade-from-v1.35.10-1", "before-upgrade-from-v1.35.9-2"
	folder := snapshotFolder{files: map[string]snapshotFile{
		older: {modified: "999.5"}, newer: {modified: "1000.5"}, "by-hand-1": {modified: "1"},
	}}
	sources := map[string]snapshotFolder{older: folder, newer: folder, "by-hand-1": folder}
	dropOlderUpgrades(sources)
	expect(t, "what is shared", slices.Sorted(maps.Keys(sources)), list{newer, "by-hand-1"})
}

func TestADamagedCopyIsNeitherRestoredNorDownloaded(t *testing.T) {
	s := newStage(t)
	d := newDisks(t, s, "controller/daily", "controller2/daily", "controller/damaged")
	whole := fakesnapshot.Bytes(t, keys("/bootstrap/"+s.ID)...)
	expect(t, "writing", os.WriteFile(filepath.Join(d.root, "controller2/daily"), whole, 0o600), nil)
	refusal := func(name string) string {
		snapshot, err := d.live.openSnapshot(t.Context(), name)
		snapshot.Close()
		return strings.TrimPrefix(textOf(err), "cannot restore "+name+", so the cluster's data is as it was: ")
	}
	damaged := "controller: " + etcdsnapshot.ErrUnreadable.Error()
	expect(t, "the refusals", list{refusal("daily"), refusal("damaged"), refusal("mistyped")},
		list{"", damaged, errNotAtHand.Error()})

	folder := t.TempDir()
	file := filepath.Join(folder, "backup")
	d.beforeSending = func() {
		ignored, _ := filepath.Glob(filepath.Join(folder, "*.snapshot"))
		expect(t, "the files that a kill would leave, and git ignore", len(ignored), 1)
	}
	expect(t, "a whole one", d.live.DownloadSnapshot(t.Context(), "daily", file), nil)
	expect(t, "a damaged one", textOf(d.live.DownloadSnapshot(t.Context(), "damaged", file)),
		"the snapshot is saved, but not downloaded: "+damaged)
	content, _ := os.ReadFile(file)
	entries, _ := os.ReadDir(folder)
	expect(t, "only the whole one is there", len(entries) == 1 && bytes.Equal(content, whole), true)
}
