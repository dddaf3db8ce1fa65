package act

import (
	"context"
	"fmt"
	"slices"

	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/diagnose"
	"github.com/cdk3s/cdk3s/internal/etcdsnapshot"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/observe"
)

// Restoration sets a cluster back to a snapshot. The command only clears the way and hands the snapshot to the
// first controller. The stack then restores it as it does for backups.restore, and has the other nodes join.
//
// After a kill it starts over, which is always safe: no step deletes a controller's data, or the snapshot.
type Restoration struct {
	Plan *Plan

	project *Project
	cluster *ClusterPlan
	// source is the name or the file that the user gave, and snapshot is nil until that has been read.
	source   string
	snapshot *etcdsnapshot.Snapshot
	// keptIn is set in a rebuild of the only controller. That folder has its snapshots meanwhile.
	keptIn string

	// grants are the limited kubeconfigs that were out before the restore, if knowsGrants.
	grants      []Grant
	knowsGrants bool
	// undo names the snapshot of the cluster as it was before.
	undo string
}

// A restore's own actions, in their order. The apply of the whole stack follows.
const (
	saveFirst      verb = "save what is there"
	prepareRestore verb = "prepare"
	handOver       verb = "hand the snapshot over"
)

// Close removes this machine's copy of the snapshot.
func (r *Restoration) Close() { r.snapshot.Close() }

// Run carries the plan out. It gives what the user should know afterwards, one sentence each.
func (r *Restoration) Run(ctx context.Context) (advice []string, err error) {
	p := r.project
	if err := p.Apply(ctx, r.Plan); err != nil {
		return nil, r.withWayOn(ctx, err)
	}
	if r.undo != "" {
		advice = append(advice, "To undo this, run: cdk3s snapshot restore "+r.undo)
	}
	// What this run found may have been the result of an earlier one that was cut off.
	before := r.cluster.live
	mayBeRerun := !before.State.Has(before.Address(contract.Verify))
	if mayBeRerun && r.undo != "" {
		advice = append(advice, "If this has finished an earlier restore, use that run's before-restore snapshot "+
			"instead, which cdk3s snapshot list shows.")
	}
	if !r.knowsGrants || mayBeRerun {
		advice = append(advice, r.aboutWorkingKubeconfigs(ctx)...)
	}
	return advice, nil
}

// withWayOn spares the user a second restore, where only workers are left.
func (r *Restoration) withWayOn(ctx context.Context, failure error) error {
	if r.areControllersRestored(ctx) {
		return fmt.Errorf("%w\nThe controllers are restored. To finish without going back once more, run: cdk3s apply",
			failure)
	}
	return failure
}

func (r *Restoration) areControllersRestored(ctx context.Context) bool {
	l := r.cluster.live
	history := l.Address(contract.History)
	state, err := r.project.State(ctx)
	return err == nil && state.Has(history) && state.ID(history) != l.State.ID(history)
}

func (r *Restoration) perform(ctx context.Context, a action) error {
	switch {
	case a.verb == prepareRestore:
		return r.prepare(ctx, a.names)
	case a.verb == handOver:
		return r.handOver(ctx)
	case r.keptIn != "":
		return r.keepSnapshots(ctx)
	}
	r.save(ctx, r.cluster.live)
	return ctx.Err()
}

// isIntact reports whether an API serves the cluster as it was, and not the first half of a restore.
func (l *Live) isIntact() bool {
	return slices.ContainsFunc(l.Controllers(), func(n *diagnose.Node) bool {
		return n.ServesAPI() && n.Machine.Restoring == ""
	})
}

// save may fail, since a broken cluster is what a restore is for, and since its data is only set aside.
func (r *Restoration) save(ctx context.Context, l *Live) {
	if r.undo != "" || r.keptIn != "" || !l.isIntact() {
		return
	}
	saved, err := l.SaveSnapshot(ctx, "before-restore")
	if err != nil {
		l.board.Printf("warning: no snapshot was saved first, so the controllers only set their data aside: %v", err)
		return
	}
	r.undo = saved.Name
	l.board.Printf("Saved the snapshot %s", saved.Name)
}

func (r *Restoration) prepare(ctx context.Context, targets []string) error {
	if err := r.project.terraformApply(ctx, r.Plan, targets); err != nil {
		return err
	}
	// A VM that was gone has been made without a deletion, and must not be replaced by the next run.
	rebuilt := r.cluster.rebuilding()
	r.Plan.options.Replace = where(r.Plan.options.Replace, func(address string) bool {
		return !slices.Contains(rebuilt, address)
	})
	return nil
}

// handOver asks the controllers anew, since VMs have been made or started.
func (r *Restoration) handOver(ctx context.Context) error {
	state, err := r.project.State(ctx)
	if err != nil {
		return err
	}
	l := r.project.Diagnose(ctx, r.cluster.live.Cluster, state, observe.Stored)
	if err := l.requireEveryController(); err != nil {
		return err
	}
	r.readGrants(ctx, l)
	if r.snapshot == nil {
		if r.snapshot, err = l.openSnapshot(ctx, r.source); err != nil {
			return err
		}
		for _, note := range r.aboutLosses() {
			l.board.Printf("%s", note)
		}
	}
	r.save(ctx, l)
	return r.setAside(ctx, l)
}

func (l *Live) requireEveryController() error {
	for _, n := range l.Controllers() {
		if n.Machine == nil {
			return fmt.Errorf("no controller has given up its data in this run, because %s", n.WhyNotReady())
		}
	}
	return nil
}

// setAside stops the cluster. The first controller goes first, since its record is what refuses other work.
func (r *Restoration) setAside(ctx context.Context, l *Live) error {
	controllers := l.LiveControllers()
	if err := l.upload(ctx, r.snapshot.File, controllers[0], recordsFolder, "restore.incoming"); err != nil {
		return err
	}
	values := observe.Values{"source": r.source, "revoked": r.revoked()}
	for _, n := range controllers {
		if _, err := l.step(ctx, scripts.SetAside, n, n, values); err != nil {
			return fmt.Errorf("%s: %w; once that is fixed, run this again", n.Name, err)
		}
		values = nil
	}
	return nil
}
