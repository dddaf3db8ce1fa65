package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// Replacement rebuilds nodes one at a time.
type Replacement struct {
	// Plan is the first node's, with all else that is pending. Later has a line for each further node.
	Plan  *Plan
	Later []*NodeChange

	work  *Work
	nodes []spec.Node
	// machines is the note of this run: its stamp, then each node with the VM that it had at first.
	// It is empty where another run's note is to stay.
	machines string
}

// PlanReplacement changes nothing. It gives nil where no node is chosen.
func (p *Project) PlanReplacement(ctx context.Context, c *Cluster, selection Selection) (r *Replacement, err error) {
	state, err := p.state(ctx)
	if err != nil {
		return nil, err
	}
	r = &Replacement{}
	if r.work, err = p.Work(ctx, c); err != nil {
		return nil, err
	}
	if r.nodes, err = r.work.choose(selection, func(n spec.Node) bool { return isOutdated(c, state, n) }); err != nil {
		return nil, err
	}
	s := p.survey(ctx, c, state)
	resumes := r.goOn(s, selection, time.Now())
	if len(r.nodes) == 0 {
		if !resumes {
			return nil, nil
		}
		// Only the last one's steps may be left.
		r.Plan, err = p.Plan(ctx, Request{})
		return r, err
	}
	// A healthy controller could not leave while a dead one still counts.
	r.nodes = slices.Concat(
		slices.DeleteFunc(slices.Clone(r.nodes), func(n spec.Node) bool { return !s.isDown(s.named(n.Name)) }),
		slices.DeleteFunc(r.nodes, func(n spec.Node) bool { return s.isDown(s.named(n.Name)) }))
	if err := s.gate(r.nodes[0]); err != nil {
		return nil, err
	}
	if r.Plan, err = p.Plan(ctx, Request{Cluster: c.Name(), Rebuild: []string{r.nodes[0].Name}}); err != nil {
		return nil, err
	}
	planned := r.Plan.Clusters[slices.IndexFunc(r.Plan.Clusters, func(other *ClusterPlan) bool { return other.Name == c.Name() })]
	for _, n := range r.nodes[1:] {
		r.Later = append(r.Later, &NodeChange{
			Name: n.Name, Action: Rebuild, Drains: true, Host: n.Host, Address: n.Address, LosesDisks: planned.dataDisks(n.Name, r.Plan.saved),
		})
	}
	return r, nil
}

// goOn takes up a run of the same command that was cut off, and reports whether
// there was one. A node that it left half-built is rebuilt once more.
func (r *Replacement) goOn(s *survey, selection Selection, now time.Time) bool {
	stamp, _, _ := strings.Cut(r.work.replacing, " ")
	if selection.isOneNode() || !selection.resumes(stamp, now) {
		// One node has no count to lose, and may be a repair in the middle of a longer run.
		if !selection.isOneNode() || !isRecent(stamp, now) || selection.resumes(stamp, now) {
			r.machines = selection.stamp(now)
			for _, n := range r.nodes {
				r.machines += " " + s.machineOf(n)
			}
		}
		return false
	}
	r.work.board.Printf("An earlier replace was cut off, so this takes only the nodes that it did not finish.")
	chosen := node.Names(r.nodes)
	r.machines, r.nodes = r.work.replacing, nil
	for _, n := range s.nodes {
		isTouched := isNoted(r.machines, n.Name) && (!n.isStored || !slices.Contains(strings.Fields(r.machines), s.machineOf(n.Node)))
		// A departure deletes the Node, so this mark is the new VM's. With no API, nothing counts as half-built.
		isWhole := n.isStored && (s.apiErr != nil || n.kube.ours("confirmed") != "")
		isChosen := slices.Contains(chosen, n.Name)
		switch {
		case isChosen && (!isTouched || isOutdated(s.Cluster, s.state, n.Node)),
			// --outdated no longer chooses one whose VM is new.
			isTouched && !isWhole && (isChosen || !n.Skipped && !n.isInMaintenance()):
			r.nodes = append(r.nodes, n.Node)
		}
	}
	return true
}

func isNoted(note, name string) bool { return strings.Contains(note, " "+name+"=") }

// machineOf takes the host key too, since a described MAC address outlasts a rebuild.
func (s *survey) machineOf(n spec.Node) string {
	vm, key := attributes[storedVM](s.state, s.vmAddress(n.Name)), attributes[struct{ ID string }](s.state, s.hostKeyAddress(n.Name))
	return fmt.Sprintf("%s=%s/%.8s", n.Name, cmp.Or(vm.MACAddress(), vm.ID), key.ID)
}

// note goes through whichever controller serves. With none, the rebuild may be what brings one back.
func (r *Replacement) note(ctx context.Context, machines string) error {
	if r.machines == "" || len(r.work.serving) == 0 {
		return nil
	}
	via := r.work.via(spec.Node{})
	_, err := r.work.step(ctx, scripts.NoteRebuild, via, via, values{"machines": machines})
	return err
}

// isDown needs evidence: silence on SSH alone is none.
func (s *survey) isDown(n *sighting) bool {
	isOff := s.client != nil && (n.vm == nil || n.vm.Status == "stopped" || s.isHostDown(n))
	return !n.isStored || isOff || n.facts != nil && !n.isUp() || s.apiErr == nil && !n.kube.isReady()
}

// gate lets a node go only while the others are Ready. One that is down already costs the cluster nothing more.
func (s *survey) gate(next spec.Node) error {
	if s.isDown(s.named(next.Name)) {
		return nil
	} else if s.apiErr != nil {
		return fmt.Errorf("%s was not rebuilt: %w", next.Name, s.apiErr)
	}
	for _, n := range s.nodes {
		// One that is new in the description is no loss, unlike one that a replace has left without a VM.
		counts := n.isStored || isNoted(s.byKind["Namespace"]["kube-system"].ours("replacing"), n.Name)
		if n.Name != next.Name && counts && !n.Skipped && !n.isReady() {
			return fmt.Errorf("%s was not rebuilt, because %s %s", next.Name, n.Name, s.whyNotReady(n))
		}
	}
	return nil
}

func (s *survey) whyNotReady(n *sighting) string {
	switch trouble := s.troubleOf(n); {
	case n.isInMaintenance():
		return "is in maintenance"
	case trouble != "":
		return trouble
	}
	return "is not Ready"
}

// Replace stops at the first failure. It returns how many nodes it rebuilt.
func (p *Project) Replace(ctx context.Context, r *Replacement) (int, error) {
	if err := r.note(ctx, r.machines); err != nil {
		return 0, err
	}
	if len(r.nodes) == 0 {
		if err := p.Apply(ctx, r.Plan); err != nil {
			return 0, err
		}
	}
	plan := r.Plan
	for done, n := range r.nodes {
		var err error
		if done > 0 {
			plan, err = p.planNext(ctx, r, n)
		}
		if err == nil {
			err = p.Apply(ctx, plan)
		}
		if err != nil {
			return done, fmt.Errorf("%w\nStill to rebuild: %s", err, join(node.Names(r.nodes[done:])))
		}
	}
	// The note outlasts this wait, or a rerun after a failed add-on would rebuild all again.
	if len(r.nodes) == 0 || slices.ContainsFunc(r.Plan.Clusters, func(c *ClusterPlan) bool { return len(c.Addons) > 0 }) {
		if err := p.AwaitAddons(ctx, r.Plan); err != nil {
			return len(r.nodes), fmt.Errorf("%w\nThe nodes are rebuilt. Once the add-on is fixed, run: cdk3s apply", err)
		}
	}
	if err := r.work.findControllers(ctx); err != nil {
		return len(r.nodes), err
	}
	return len(r.nodes), r.note(ctx, "")
}

// settling is how long the cluster gets to be whole again after a rebuild.
const settling = 30 * time.Second

func (p *Project) planNext(ctx context.Context, r *Replacement, n spec.Node) (*Plan, error) {
	state, err := p.state(ctx)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(settling); ; time.Sleep(time.Second) {
		if err = p.survey(ctx, r.work.Cluster, state).gate(n); err == nil {
			break
		} else if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, err
		}
	}
	plan, err := p.Plan(ctx, Request{Cluster: r.work.Name(), Rebuild: []string{n.Name}})
	if err != nil {
		return nil, err
	}
	if unshown := r.unshown(plan, n); len(unshown) > 0 {
		return nil, fmt.Errorf("the plan for %s would also delete or stop %s, which was not shown; run this again to see it", n.Name, join(unshown))
	}
	for _, c := range plan.Clusters {
		for _, note := range c.Notes {
			p.Board.Printf("%s", note)
		}
	}
	return plan, nil
}

func (r *Replacement) unshown(plan *Plan, next spec.Node) []string {
	lost := plan.losses()
	if at := slices.Index(lost, next.Name); at >= 0 {
		lost = slices.Delete(lost, at, at+1)
	}
	return slices.DeleteFunc(lost, r.Plan.saved.Deletes)
}
