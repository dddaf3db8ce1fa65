package doctor

import (
	"context"
	"slices"

	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// Census is which VMs there are, with no judgement.
type Census struct {
	// Up has the hosts that are online.
	Up map[string]bool
	// Own has the VMs with a node's name and address, by the node's name. More than one are twins.
	Own map[string]pveclient.Guests
	// HalfMade has the clones for a node that never got its settings.
	HalfMade map[string]pveclient.Guests
	// Held has the guests under the state's VMIDs, by their address in the state.
	Held map[string]*pveclient.Guest
	// Strangers lists the addresses under which that is somebody else's guest.
	Strangers []string
	// Orphans tells of the VMs that look like a node's, and that neither the description nor the state has.
	Orphans []string
}

// TakeCensus reads the hosts and their guests.
func TakeCensus(ctx context.Context, client *pveclient.Client, subject Subject) (Census, error) {
	e := newExam(ctx, client, subject)
	e.readHosts()
	e.readGuests()
	e.readState()
	e.checkStrangers()
	census := Census{
		Up: map[string]bool{}, Own: map[string]pveclient.Guests{}, HalfMade: map[string]pveclient.Guests{},
		Held: map[string]*pveclient.Guest{}, Strangers: e.strangers, Orphans: e.orphans(),
	}
	for name := range e.hosts {
		census.Up[name] = true
	}
	for _, node := range e.Nodes {
		census.Own[node.Name] = slices.DeleteFunc(slices.Clone(e.guests), func(guest *pveclient.Guest) bool { return !e.isOwn(node, guest) })
		census.HalfMade[node.Name] = slices.DeleteFunc(slices.Clone(e.guests), func(guest *pveclient.Guest) bool { return e.isDown(guest) || !e.isHalfMade(node, guest) })
	}
	for _, vm := range e.stored {
		if guest := e.guest(vm.vmid); guest != nil {
			census.Held[vm.address] = guest
		}
	}
	return census, e.err
}
