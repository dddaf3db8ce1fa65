package act

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/diagnose"
	"github.com/cdk3s/cdk3s/internal/etcdsnapshot"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/observe"
	"github.com/cdk3s/cdk3s/internal/remote"
)

// This file finds the snapshot of a restore, and proves that the cluster can go back to it.

// errNotAtHand is for a snapshot that no controller which answers could give.
var errNotAtHand = errors.New("there is no such file here, and no controller that answers has that snapshot")

var plainName = regexp.MustCompile(`^\w[\w.+-]*$`)

// openSnapshot takes a local file or else a name, which it looks for on the controllers and then in the bucket.
func (l *Live) openSnapshot(ctx context.Context, source string) (snapshot *etcdsnapshot.Snapshot, err error) {
	if info, statErr := os.Stat(source); statErr == nil && !info.IsDir() || !plainName.MatchString(source) {
		snapshot, err = etcdsnapshot.Open(source)
	} else {
		snapshot, err = l.fetchSnapshot(ctx, source)
	}
	if err == nil {
		err = l.requireRestorable(snapshot)
	}
	if err != nil {
		snapshot.Close()
		return nil, fmt.Errorf("cannot restore %s, so the cluster's data is as it was: %w", source, err)
	}
	return snapshot, nil
}

// fetchSnapshot passes over a damaged copy, since another may be whole.
func (l *Live) fetchSnapshot(ctx context.Context, name string) (*etcdsnapshot.Snapshot, error) {
	var failures []error
	try := func(place string, send func(io.Writer) error) *etcdsnapshot.Snapshot {
		snapshot, err := etcdsnapshot.Receive(send)
		failures = append(failures, about(place, err))
		return snapshot
	}
	for _, folder := range l.readSnapshotFolders(ctx, l.preparedControllers()) {
		if l.stream(ctx, folder.on, remote.Streams{}, "test", "-f", path.Join(folder.path, name)) != nil {
			continue
		}
		if snapshot := try(folder.on.Name, l.sender(ctx, folder, name)); snapshot != nil {
			return snapshot, nil
		}
	}
	if len(failures) == 0 {
		failures = append(failures, errNotAtHand)
	}
	if controllers := l.preparedControllers(); l.HasBucket && len(controllers) > 0 {
		via := controllers[0]
		script := strings.NewReader(l.Script(scripts.SendFromBucket, via, l.ID, observe.Values{"name": name}))
		snapshot := try("the bucket", func(to io.Writer) error {
			return l.stream(ctx, via, remote.Streams{In: script, Out: to}, "sh", "-c", `eval "$(cat)"`)
		})
		if snapshot != nil {
			return snapshot, nil
		}
	}
	return nil, errors.Join(failures...)
}

// preparedControllers lists those that answer, and that an apply has given their settings.
func (l *Live) preparedControllers() (controllers []spec.Node) {
	for _, n := range l.Controllers() {
		if n.Machine != nil && (n.Machine.Prepared != "" || n.Machine.HasK3s) {
			controllers = append(controllers, n.Node)
		}
	}
	return controllers
}

// mayFindLater reports whether a snapshot could be within reach once the controllers' VMs run.
func (l *Live) mayFindLater() bool {
	isStopped := func(n *diagnose.Node) bool { return n.Condition.Kind == diagnose.VMStopped }
	return slices.ContainsFunc(l.Controllers(), isStopped) || l.HasBucket && len(l.preparedControllers()) == 0
}

// requireRestorable refuses another cluster's snapshot, and one whose data the described k3s cannot take.
func (l *Live) requireRestorable(snapshot *etcdsnapshot.Snapshot) error {
	if !slices.ContainsFunc(l.tokenHashes(), snapshot.OpensWith) {
		return errors.New("no token in the Terraform state opens it, so it is another cluster's, " +
			"or from after a later rotation")
	}
	described, err := version.NewVersion(l.Version)
	if err != nil || snapshot.Version == nil {
		return err
	}
	if steps := described.Segments()[1] - snapshot.Version.Segments()[1]; steps < 0 || steps > 1 {
		return fmt.Errorf("it is from k3s %s, and %s cannot take that data; set k3s.version: %[1]s",
			snapshot.Version.Original(), l.Version)
	}
	return nil
}

// tokenHashes has one for each server token that the cluster has had. Its ID is that of the first.
func (l *Live) tokenHashes() []string {
	hashes, rotated := []string{l.ID}, l.State.RotatedTokens(l.Cluster)
	for _, token := range append([]string{rotated.Server}, rotated.Earlier...) {
		if token != "" {
			hashes = append(hashes, fmt.Sprintf("%x", sha256.Sum256([]byte(token))))
		}
	}
	return hashes
}
