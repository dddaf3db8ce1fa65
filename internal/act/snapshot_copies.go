package act

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe/usertext"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/remote"
)

// snapshotFolder is a controller's folder, with the snapshots in it that were saved by name or before an upgrade.
type snapshotFolder struct {
	on    spec.Node
	path  string
	files map[string]snapshotFile
}

// snapshotFile has its size and its time as the node prints them.
type snapshotFile struct{ bytes, modified string }

func (f snapshotFile) time() time.Time {
	seconds, _ := strconv.ParseFloat(f.modified, 64) // listedSnapshot has taken only digits.
	return time.Unix(int64(seconds), 0)
}

// leavingControllers lists those whose VMs go while the cluster stays.
func (c *ClusterPlan) leavingControllers() (leaving []spec.Node) {
	if c.live.Intent.Destroy || !c.hasDepartures() {
		return nil
	}
	for _, change := range slices.Concat(c.with(Remove), c.with(Rebuild)) {
		// A removed node is not described, so no diagnosis has asked it.
		if n := c.live.Node(change.Name); change.isController && (n == nil || n.Machine != nil) {
			leaving = append(leaving, spec.Node{Name: change.Name, Hostname: change.hostname, Address: change.Address})
		}
	}
	return leaving
}

// joiningControllers names those that get a new VM in a cluster that has run.
func (c *ClusterPlan) joiningControllers() (names []string) {
	if l := c.live; !l.State.WasReady(l.Cluster) || len(l.LiveControllers()) < 2 {
		return nil
	}
	for _, change := range slices.Concat(c.with(Create), c.with(Rebuild)) {
		if change.isController {
			names = append(names, change.Name)
		}
	}
	return names
}

// passOnSnapshots may fail without harm: the stack then refuses to let a controller go with its snapshots.
func (c *ClusterPlan) passOnSnapshots(ctx context.Context) {
	leaving := c.leavingControllers()
	staying := where(c.live.LiveControllers(), func(n spec.Node) bool {
		return c.live.Node(n.Name).IsStored &&
			!slices.ContainsFunc(leaving, func(other spec.Node) bool { return other.Name == n.Name })
	})
	c.live.shareSnapshots(ctx, staying, leaving)
}

// shareSnapshots gives each of the keepers every saved snapshot that they or the further controllers have.
// It returns the keepers that hold each snapshot, and warns of each copy that it could not make.
func (l *Live) shareSnapshots(ctx context.Context, keepers, further []spec.Node) (holders map[string][]string) {
	folders := l.readSnapshotFolders(ctx, slices.Concat(keepers, further))
	sources := map[string]snapshotFolder{}
	for _, folder := range slices.Backward(folders) {
		for name := range folder.files {
			sources[name] = folder
		}
	}
	dropOlderUpgrades(sources)
	holders = map[string][]string{}
	for _, to := range folders {
		if !slices.ContainsFunc(keepers, func(n spec.Node) bool { return n.Name == to.on.Name }) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			if _, hasIt := to.files[name]; !hasIt {
				if err := l.copySnapshot(ctx, name, sources[name], to); err != nil {
					l.board.Printf("warning: the snapshot %s was not copied to %s: %v", name, to.on.Name, err)
					continue
				}
			}
			holders[name] = append(holders[name], to.on.Name)
		}
	}
	return holders
}

// dropOlderUpgrades keeps only the newest snapshot from before an upgrade. Each controller takes one each time,
// and none is ever pruned.
func dropOlderUpgrades(sources map[string]snapshotFolder) {
	upgrades := where(slices.Sorted(maps.Keys(sources)), func(name string) bool {
		return strings.HasPrefix(name, "before-upgrade-from-")
	})
	slices.SortStableFunc(upgrades, func(a, b string) int {
		return sources[a].files[a].time().Compare(sources[b].files[b].time())
	})
	for _, name := range upgrades[:max(len(upgrades)-1, 0)] {
		delete(sources, name)
	}
}

// listedSnapshot takes no name that could lead out of another controller's folder.
var listedSnapshot = regexp.MustCompile(`^([^./\s-][^/\s]*) (\d+) ([\d.]+)\s*$`)

// readSnapshotFolders leaves out the controllers that do not answer.
func (l *Live) readSnapshotFolders(ctx context.Context, controllers []spec.Node) (folders []snapshotFolder) {
	listings := make([]remote.Script, len(controllers))
	for i, n := range controllers {
		listings[i] = remote.Script{On: n, Text: l.Script(scripts.ListSaved, n, l.ID, nil), IsQuick: true}
	}
	for i, result := range l.Remote.RunAll(ctx, listings) {
		if result.Err != nil {
			l.board.Printf("warning: no snapshot is copied to or from %s: %v", controllers[i].Name, result.Err)
			continue
		}
		folders = append(folders, parseSnapshotFolder(controllers[i], result.Output))
	}
	return folders
}

// parseSnapshotFolder takes the output of the step list-saved.
func parseSnapshotFolder(on spec.Node, output string) snapshotFolder {
	folder := snapshotFolder{on: on, files: map[string]snapshotFile{}}
	for line := range strings.Lines(output) {
		if path.IsAbs(line) {
			folder.path = strings.TrimSpace(line)
		} else if file := listedSnapshot.FindStringSubmatch(line); file != nil {
			folder.files[file[1]] = snapshotFile{bytes: file[2], modified: file[3]}
		}
	}
	return folder
}

// receiveSnapshot takes a folder, a name, a size and a time. The file gets its name only once it is whole.
// etcd stops on a full disk, so room must be left for a defragmentation and for the next snapshot.
const receiveSnapshot = `set -eu
umask 077
mkdir -p "$1"
cd "$1"
[ "$(df -Pk . | awk 'NR == 2 { print $4 }')" -gt $(($3 * 3 / 1024)) ] || { echo "its disk is too full" >&2; exit 1; }
incoming=.incoming-$$
trap 'rm -f "$incoming"' EXIT
cat >"$incoming"
[ "$(wc -c <"$incoming")" = "$3" ] || { echo "the copy was cut short" >&2; exit 1; }
touch -d "@$4" "$incoming"
sync "$incoming"
mv "$incoming" "$2"`

// copySnapshot streams the file through this machine, since controllers cannot log in to each other.
func (l *Live) copySnapshot(ctx context.Context, name string, from, to snapshotFolder) error {
	reader, writer := io.Pipe()
	sent := make(chan error)
	go func() {
		err := l.stream(ctx, from.on, remote.Streams{Out: writer}, "cat", path.Join(from.path, name))
		writer.Close()
		sent <- err
	}()
	file := from.files[name]
	err := l.stream(ctx, to.on, remote.Streams{In: reader},
		"sh", "-c", receiveSnapshot, "sh", to.path, name, file.bytes, file.modified)
	// A sender whose receiver has given up must not wait for ever.
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	return errors.Join(about(from.on.Name, <-sent), err)
}

// stream runs a program as root, and fails with its standard error.
func (l *Live) stream(ctx context.Context, on spec.Node, streams remote.Streams, words ...string) error {
	command := "sudo -n"
	for _, word := range words {
		command += " " + usertext.ShellWord(word)
	}
	var complaint strings.Builder
	streams.Err = &complaint
	err := l.Remote.Shell(ctx, on, command, streams)
	if err != nil && complaint.Len() > 0 {
		return fmt.Errorf("%s (%w)", strings.TrimSpace(complaint.String()), err)
	}
	return err
}
