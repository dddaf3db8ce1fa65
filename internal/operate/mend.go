package operate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// repairs is what a kill or a hand has left, and what an apply does about it.
type repairs struct {
	// steps run again.
	steps []string
	// forgotten resources leave the state first: they are out of reach, or somebody else's.
	forgotten []string
	// leftovers are deleted first, and twins stopped. Only the blank ones among them are deleted, after the apply.
	leftovers, twins, blankTwins pveclient.Guests
	// idleTwins are off already, and stay.
	idleTwins pveclient.Guests
	// edited nodes run a k3s that was changed by hand. It is restarted as described.
	edited []spec.Node
	// skipped nodes are off on purpose, or on a host that is down.
	skipped []string
	// stopped VMs are started before Terraform runs: a plan with no refresh cannot
	// see them, or nodes leave through them.
	stopped []*sighting

	// reasons says, by a node's name, why it is worked on. notes are for the whole cluster.
	reasons  map[string]string
	notes    []string
	refusals []error
}

func (r *repairs) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *repairs) refuse(format string, args ...any) {
	r.refusals = append(r.refusals, fmt.Errorf(format, args...))
}

// findRepairs holds the state against the machines. The nodes in rebuilt get new VMs anyway.
func (s *survey) findRepairs(ctx context.Context, rebuilt []string) *repairs {
	r := &repairs{reasons: map[string]string{}}
	hasHostDown := s.hasHostDown()
	for _, n := range s.nodes {
		isRebuilt := slices.Contains(rebuilt, n.Name)
		switch {
		case s.isHostDown(n) && isRebuilt:
			s.giveUpVM(r, n, n.vm, "its host "+n.vm.Node+" is down")
			r.note("Before %s is back on the network, delete VM %d there: it still has the address of %s.", n.vm.Node, n.vm.VMID, n.Name)
		case s.isHostDown(n):
			r.skipped = append(r.skipped, n.Name)
			r.note("%s gets no change while %s is down. To rebuild it elsewhere, take that host out of the description, and run: cdk3s replace %[1]s", n.Name, n.vm.Node)
		case n.isInMaintenance() && !isRebuilt:
			r.skipped = append(r.skipped, n.Name)
			r.note("%s is in maintenance, so it stays off and gets no change.", n.Name)
		case n.vm != nil && n.vm.Status == "stopped" && !n.Skipped && s.apiErr != nil && slices.ContainsFunc(s.nodes, func(other *sighting) bool { return other.facts.is("serving") }):
			r.refuse("%s is stopped, and may be in maintenance: %v; run this again", n.Name, s.apiErr)
		case slices.Contains(s.census.Strangers, s.storedAddress(n.Node)):
			stranger := s.census.Held[s.storedAddress(n.Node)]
			s.giveUpVM(r, n, stranger, fmt.Sprintf("its VM is gone; %s has its VMID now, and is left alone", stranger.Name))
		case !n.isStored:
			s.clearLeftovers(ctx, r, n)
		// With a host down there is no refresh, which would find these.
		case hasHostDown && n.vm == nil && n.facts == nil && !n.Skipped:
			r.forgotten, r.reasons[n.Name] = append(r.forgotten, s.storedAddress(n.Node)), "its VM is gone"
		case hasHostDown && n.vm != nil && n.vm.Status == "stopped" && !n.Skipped && !isRebuilt && len(s.census.Own[n.Name]) == 1:
			r.stopped = append(r.stopped, n)
		case !n.Skipped && !isRebuilt:
			s.clearTwins(r, n)
			s.finishSteps(r, n)
		}
	}
	for _, orphan := range s.census.Orphans {
		r.note("%s", orphan)
	}
	s.forgetUnreachable(r)
	s.finishManifests(r)
	return r
}

func (s *survey) giveUpVM(r *repairs, n *sighting, holder *pveclient.Guest, reason string) {
	r.forgotten, r.reasons[n.Name] = append(r.forgotten, s.storedAddress(n.Node)), reason
	if n.VMID == holder.VMID {
		r.refuse("%s needs a new VM, since %s, but its VMID %d is still taken; give it a free one as nodes: {%[1]s: {vmid: ...}} in its pool", n.Name, reason, n.VMID)
	}
	if !s.census.Up[n.Host] {
		r.refuse("%s would be rebuilt on %s, which is down; take that host out of hosts and templates, or give the node another host", n.Name, n.Host)
	}
}

// forgetUnreachable is for the VMs of nodes that leave, which no provider could or may delete.
func (s *survey) forgetUnreachable(r *repairs) {
	for _, address := range slices.Sorted(maps.Keys(s.census.Held)) {
		vm := s.census.Held[address]
		switch {
		case slices.ContainsFunc(s.nodes, func(n *sighting) bool { return s.storedAddress(n.Node) == address }):
			continue
		case slices.Contains(s.census.Strangers, address):
			r.note("The VM of %s is gone. %s has its VMID now, and is left alone.", address, vm.Name)
		case !s.census.Up[vm.Node]:
			r.note("%s cannot be deleted while %s is down. Delete it there before that host is back on the network.", vm, vm.Node)
		default:
			continue
		}
		r.forgotten = append(r.forgotten, address)
	}
}

// clearLeftovers finds the VMs that a killed apply made and never saved. The doctor refuses any that has run k3s.
func (s *survey) clearLeftovers(ctx context.Context, r *repairs, n *sighting) {
	found := slices.DeleteFunc(slices.Clone(s.census.HalfMade[n.Name]), func(vm *pveclient.Guest) bool { return vm.Lock != "" || !s.isOwnClone(n, vm) })
	if own := s.census.Own[n.Name]; len(own) == 1 && n.AdoptedFrom == "" {
		if answers, _ := s.inspect(ctx, s.id, []spec.Node{n.Node}); answers[n.Name].isBlank() && s.hasCardOf(ctx, answers[n.Name], own[0]) {
			found = append(found, own[0])
		}
	}
	for _, vm := range found {
		r.leftovers = append(r.leftovers, vm)
		r.note("DELETES %s, which a killed apply made for %s and never saved. It has never run k3s.", vm, n.Name)
	}
}

// isOwnClone keeps a stopped namesake of somebody else's from being taken for one.
func (s *survey) isOwnClone(n *sighting, vm *pveclient.Guest) bool {
	return vm.VMID == n.VMID && s.state.has(s.phase("pins"))
}

func (s *survey) hasCardOf(ctx context.Context, machine facts, vm *pveclient.Guest) bool {
	settings, err := s.client.Settings(ctx, vm)
	return err == nil && slices.ContainsFunc(settings, func(setting pveclient.Setting) bool {
		return setting.Key == "net0" && machine.lists("cards", macPattern.FindString(setting.Running()))
	})
}

func (s *survey) clearTwins(r *repairs, n *sighting) {
	own := s.census.Own[n.Name]
	if n.vm == nil || !slices.Contains(own, n.vm) || len(own) < 2 {
		return
	}
	// Only an answer shows that a controller's data is not on a twin. A machine without the host key was never given any.
	mayHaveData := !n.showsOtherKey() && (n.facts == nil || n.isOther == n.facts.is("datastore"))
	if n.IsController() && mayHaveData && (s.wasReady() || n.isOther) {
		return
	}
	// A backup that was restored beside the node looks like a twin too.
	isBlank := !s.wasReady() && !n.facts.is("datastore") || len(own) == 2 && n.isOther && n.facts.isBlank()
	for _, twin := range own {
		switch remedy := fmt.Sprint("Once you need nothing on it, run: qm destroy ", twin.VMID); {
		case twin == n.vm:
			continue
		case isBlank:
			r.blankTwins = append(r.blankTwins, twin)
			r.note("%s is a twin of %s that holds no data. It is stopped first, and DELETED once %[2]s is Ready without it.", twin, n.Name)
		case twin.Status == "stopped":
			r.idleTwins = append(r.idleTwins, twin)
			r.note("%s is a twin of %s, and must stay off. %s", twin, n.Name, remedy)
			continue
		default:
			r.note("%s is a twin of %s, and is STOPPED first. %s", twin, n.Name, remedy)
		}
		r.twins = append(r.twins, twin)
		s.runAgain(r, n, s.stepOf(n.Node), "it has a twin")
	}
}

func (s *survey) wasReady() bool { return s.state.has(s.phase("ready")) }

func (s *survey) runAgain(r *repairs, n *sighting, address, reason string) {
	if s.state.has(address) && !slices.Contains(r.steps, address) {
		r.steps = append(r.steps, address)
	}
	if s.state.has(address) && r.reasons[n.Name] == "" {
		r.reasons[n.Name] = reason
	}
}

// finishSteps finds the steps that the state holds as done, and the node does not.
func (s *survey) finishSteps(r *repairs, n *sighting) {
	const cutOff = "an earlier apply did not finish"
	own := s.stepOf(n.Node)
	done, confirming := attributes[step](s.state, own), own
	if n.IsController() {
		confirming = s.phase("controllers")
	}
	// The first release left no marks.
	hasMarks := s.state.has(s.phase("secrets"))
	switch {
	case n.showsOtherKey() && len(r.twins) == 0 && (s.client == nil || n.vm != nil):
		r.note("An apply that has work for %s stops: %s", n.Name, s.otherHostKey(n.Name, n.Address))
	case n.facts == nil && !n.isOther && s.wasReady() && (s.client == nil || n.vm != nil && n.vm.Status == "running"):
		r.note("%s does not answer, and stops an apply that has work for it. Rebuild it with cdk3s replace %[1]s, or set operations.skip: [%[1]s].", n.Name)
	case n.facts == nil || n.isOther:
	case s.isWiped(n):
		r.note("%s has lost its data. Rebuild it with: cdk3s replace %[1]s", n.Name)
	case n.facts["teardown"] != "":
		s.runAgain(r, n, own, "an earlier destroy was cut off")
	case n.IsController() && hasMarks && n.facts["prepared"] != done.ID:
		s.runAgain(r, n, own, cutOff)
	case n.facts.is("rekeying"):
		s.runAgain(r, n, own, "new tokens")
	case n.facts.isBlank():
		s.runAgain(r, n, own, cutOff)
		if n.IsController() && !s.wasReady() {
			s.runAgain(r, n, s.phase("bootstrap"), cutOff)
		}
	case !n.facts.is("active"):
		s.runAgain(r, n, own, "k3s is stopped")
	case n.facts["revision"] != revision(done.Triggers.Value.Version, done.Triggers.Value.Settings),
		s.apiErr == nil && hasMarks && n.kube.ours("confirmed") != attributes[step](s.state, confirming).ID,
		n.kube.ours("cordoned") != "" && n.kube.ours("held") == "" && n.kube.ours("due") != "maintenance":
		s.runAgain(r, n, confirming, cutOff)
	// An update of cdk3s restarts no node.
	case hasMarks && n.isReady() && (n.facts.is("edited") || n.kube.Status.NodeInfo.KubeletVersion != done.Triggers.Value.Version):
		r.edited = append(r.edited, n.Node)
		s.runAgain(r, n, own, "k3s was changed by hand")
	case hasMarks && n.IsController() && s.lacksAnAddon(n) && !slices.Contains(r.steps, confirming):
		r.steps = append(r.steps, confirming)
	}
}

// lacksAnAddon is also true after an edit of the description, which runs that step anyway.
func (s *survey) lacksAnAddon(n *sighting) bool {
	kept := n.facts.manifests()
	for file, addon := range s.Addons {
		if addon.SHA256 != "" && addon.SHA256 != kept[file] {
			return true
		}
	}
	return false
}

// finishManifests finds a program's ApplyManifest that no controller has seen to its end.
func (s *survey) finishManifests(r *repairs) {
	if s.via == nil {
		return
	}
	ready := attributes[step](s.state, s.phase("ready")).ID
	for _, address := range slices.Sorted(maps.Keys(s.state.instances)) {
		if applied := s.manifestStep(address); applied.Triggers.Value.Manifest != "" && applied.Triggers.Value.Cluster == ready &&
			!slices.ContainsFunc(s.nodes, func(n *sighting) bool {
				return n.IsController() && (n.facts == nil || n.facts.lists("manifests", applied.ID))
			}) {
			r.steps = append(r.steps, address)
			r.note("%s is applied again, since no controller has a record of it.", address)
		}
	}
}

func (s *survey) manifestStep(address string) step {
	if !isData(address) {
		return step{}
	}
	return attributes[step](s.state, address)
}
