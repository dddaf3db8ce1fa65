package act

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/internal/diagnose"
)

// This file rebuilds a cluster's only controller, which has no other to hand the cluster to. Its snapshots wait in
// a folder beside the description, so that they outlast a kill, and the newest is restored on the new VM.

const beforeReplace = "before-replace"

func (l *Live) isOnlyController(name string) bool {
	controllers := l.Controllers()
	return len(controllers) == 1 && controllers[0].Name == name && l.State.WasReady(l.Cluster)
}

func (p *Project) keptFolder(l *Live) string { return filepath.Join(p.Home, l.Key()+".snapshots") }

func (p *Project) aboutOnlyController(l *Live) string {
	return fmt.Sprintf("%s is the only controller, so the API is away until a snapshot is restored on its new VM, "+
		"and k3s then restarts on every worker. Its snapshots wait in %s meanwhile.",
		l.Controllers()[0].Name, p.keptFolder(l))
}

// mayHoldCluster reports whether a controller may have data that no restore has set aside. A VM that is being
// deleted, or is new, has no host key in use.
func (l *Live) mayHoldCluster(n *diagnose.Node) bool {
	if n.Machine != nil {
		return n.Machine.HasDatastore && n.Machine.Restoring == ""
	}
	return n.Condition.Kind != diagnose.VMGone && l.Remote.HostKeys[n.Address] != ""
}

// snapshotToResumeFrom gives the file that a rebuild has left when it was cut off, unless the controller's own
// data may be newer.
func (p *Project) snapshotToResumeFrom(l *Live) (file string) {
	if n := l.Controllers()[0]; !l.isOnlyController(n.Name) || l.mayHoldCluster(n) {
		return ""
	}
	entries, _ := os.ReadDir(p.keptFolder(l)) // Without the folder there are none.
	newest := l.Time.Add(-resumableFor)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), beforeReplace+"-") && modified(entry).After(newest) {
			file, newest = filepath.Join(p.keptFolder(l), entry.Name()), modified(entry)
		}
	}
	return file
}

// modified is zero for a file that has gone.
func modified(entry os.DirEntry) time.Time {
	info, err := entry.Info()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// planRebuild is Plan for a request that rebuilds one node at most.
func (p *Project) planRebuild(ctx context.Context, l *Live, request Request) (*Plan, error) {
	if !slices.ContainsFunc(request.Rebuild, l.isOnlyController) {
		return p.Plan(ctx, request)
	}
	r := &Restoration{project: p, keptIn: p.keptFolder(l), source: p.snapshotToResumeFrom(l)}
	if r.source == "" && !l.isIntact() {
		return nil, fmt.Errorf("%s is the only controller, and without its API no snapshot can be saved for a new "+
			"VM; to go back to an earlier one, run: cdk3s snapshot restore NAME|FILE", request.Rebuild[0])
	}
	if err := r.plan(ctx, request); err != nil {
		return nil, err
	}
	r.cluster.note("%s", p.aboutOnlyController(l))
	if r.source != "" {
		r.cluster.note("An earlier run was cut off, and this one restores its snapshot %s.", r.source)
	}
	return r.Plan, nil
}

// applyRebuild is Apply for a plan of planRebuild.
func (p *Project) applyRebuild(ctx context.Context, plan *Plan) error {
	r := plan.restoration
	if r == nil {
		return p.Apply(ctx, plan)
	}
	defer r.Close()
	_, err := r.Run(ctx)
	if err != nil && !r.areControllersRestored(ctx) {
		return err
	}
	// The apply that finishes with the workers knows nothing of the folder.
	return errors.Join(err, r.returnSnapshots(ctx))
}

// keepSnapshots stops k3s as soon as the new snapshot is here, since any later write would be lost.
func (r *Restoration) keepSnapshots(ctx context.Context) (err error) {
	l := r.cluster.live
	isNew := r.source == ""
	if isNew {
		if r.source, err = l.saveAndDownloadAll(ctx, r.keptIn); err != nil {
			return fmt.Errorf("the controller keeps its VM, since its snapshots are not all here: %w", err)
		}
	}
	r.snapshot, err = l.openSnapshot(ctx, r.source)
	if err != nil || !isNew {
		return err
	}
	l.board.Printf("Saved the snapshot %s", r.source)
	return r.setAside(ctx, l)
}

// saveAndDownloadAll gives the file of the new snapshot. It takes that one last, so that it is the freshest.
func (l *Live) saveAndDownloadAll(ctx context.Context, to string) (file string, err error) {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return "", err
	}
	folder, err := l.onlyFolder(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(folder.files)) {
		if err := l.download(ctx, folder, name, filepath.Join(to, name)); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	saved, err := l.SaveSnapshot(ctx, beforeReplace)
	if err != nil {
		return "", err
	}
	folder.files[saved.Name] = snapshotFile{modified: fmt.Sprint(time.Now().Unix())}
	file = filepath.Join(to, saved.Name)
	return file, l.download(ctx, folder, saved.Name, file)
}

func (l *Live) onlyFolder(ctx context.Context) (snapshotFolder, error) {
	folders := l.readSnapshotFolders(ctx, l.LiveControllers())
	if len(folders) == 0 {
		return snapshotFolder{}, fmt.Errorf("%s does not list its snapshots", l.LiveControllers()[0].Name)
	}
	return folders[0], nil
}

// returnSnapshots moves the kept ones to the new VM.
func (r *Restoration) returnSnapshots(ctx context.Context) error {
	l, err := r.project.ReachAPI(ctx, r.cluster.live.Cluster)
	if err != nil {
		return err
	}
	folder, err := l.onlyFolder(ctx)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(r.keptIn)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// A download that was cut off has left a hidden file.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		file, err := os.Open(filepath.Join(r.keptIn, entry.Name()))
		if err == nil {
			err = errors.Join(l.upload(ctx, file, folder.on, folder.path, entry.Name()), file.Close())
		}
		if err != nil {
			l.board.Printf("warning: the controller's snapshots stay in %s: %v", r.keptIn, err)
			return ctx.Err()
		}
	}
	return os.RemoveAll(r.keptIn)
}
