// Package doctor asks the Proxmox API, and changes nothing, to find what would
// stop an apply.
package doctor

import (
	"cmp"
	"context"
	"slices"

	api "github.com/luthermonson/go-proxmox"

	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe"
	"github.com/cdk3s/cdk3s/internal/describe/suggest"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

// Subject is a description without mistakes of its own.
type Subject struct {
	// BPG is set for bpg's provider, and otherwise it is Telmate's.
	BPG    bool
	Config proxmox.Config
	// Resolved has placed nodes.
	spec.Resolved
	// State does not exist where it is not local, or cannot be read.
	State tfstate.State
	// Prefix starts the names of the cluster's resources.
	Prefix string
	// IsAlone says that the stack has no other VMs than the cluster's.
	IsAlone bool
	// VolumesToken is the CSI plugin's, if it is at hand.
	VolumesToken string
	// Plan is nil for the doctor's own run.
	Plan *Plan
}

// Report is what Check found.
type Report struct {
	Problems spec.Problems
	// Existing counts the nodes whose VMs are there already.
	Existing int
	// QueuesClones says that more VMs would be made at once than a storage's lock lets through.
	QueuesClones bool
}

// Check holds a description against the cluster. An error means that the API
// stopped answering; the report then has what was found until then.
func Check(ctx context.Context, client *pveclient.Client, subject Subject) (Report, error) {
	e := newExam(ctx, client, subject)
	e.Config.Bridge = cmp.Or(e.Config.Bridge, pve.DefaultBridge)
	if e.isPowerless() {
		return Report{Problems: e.problems}, nil
	}
	for _, step := range []func(){
		e.readHosts, e.readGuests, e.readState, e.checkStrangers, e.findVMs, e.warnOfOrphans, e.checkChangedDisks, e.checkVMPrivileges, e.checkPool,
		e.checkSetByHand, e.checkSource, e.checkTags, e.checkStorages, e.checkBridges, e.checkMappings, e.checkCapacity, e.checkHA,
		e.checkVolumes, e.reportPrivileges,
	} {
		found := len(e.problems)
		if step(); e.err != nil {
			// What the step made of missing answers means nothing.
			return Report{Problems: e.problems[:found]}, e.err
		}
	}
	return Report{Problems: e.problems, Existing: len(e.own), QueuesClones: e.queuesClones}, nil
}

// exam is one run of the checks.
type exam struct {
	Subject
	ctx    context.Context
	client *pveclient.Client
	// err is the first failed request. No request follows it.
	err error

	*describe.Checker
	problems spec.Problems

	// hosts has those that are online.
	hosts        map[string]*host
	guests       pveclient.Guests
	stored       []storedVM
	instances    map[string]tfstate.Instance
	strangers    []string
	queuesClones bool
	// heldVMIDs has all in the state, also those of no node.
	heldVMIDs []int
	// own has the VMs that exist already, by their node's name.
	own     map[string]*pveclient.Guest
	configs map[int]vmConfig
	// held and missing are privileges, by path.
	held    map[string]api.Permission
	missing map[string][]string
}

func newExam(ctx context.Context, client *pveclient.Client, subject Subject) *exam {
	e := &exam{
		ctx: ctx, client: client, Subject: subject,
		hosts: map[string]*host{}, own: map[string]*pveclient.Guest{},
		held: map[string]api.Permission{}, missing: map[string][]string{}, configs: map[int]vmConfig{},
	}
	e.Checker = describe.NewChecker(&e.problems)
	return e
}

// host is a Proxmox node. Its figures are 0 without the privilege Sys.Audit.
type host struct {
	Node, Status        string
	MaxCPU, MaxMem, Mem uint64

	storages map[string]storage
	bridges  []bridge
}

func get[T any](e *exam, path string, required ...string) (reply T) {
	if e.err == nil {
		reply, e.err = pveclient.Get[T](e.ctx, e.client, path, required...)
	}
	return reply
}

func (e *exam) readHosts() {
	if e.client.Major < 8 {
		e.ErrorOnce("proxmox", "this is Proxmox VE %d.%d, which the providers no longer serve; upgrade to 8 or 9", e.client.Major, e.client.Minor)
	}
	all := map[string]*host{}
	for _, h := range get[[]*host](e, "/nodes", "node", "status") {
		if all[h.Node] = h; h.Status == "online" {
			e.hosts[h.Node] = h
		}
	}
	for i, name := range e.Config.Hosts {
		field := describe.Item("proxmox.hosts", i)
		if all[name] == nil {
			e.ErrorOnce(field, "the cluster has no host %q; %s", name, suggest.Remedy(name, describe.SortedKeys(all)))
		} else if e.hosts[name] == nil && e.First(downHost, name) {
			e.reportDownHost(field, name, all[name].Status)
		}
	}
}

func (e *exam) reportDownHost(field, name, status string) {
	if slices.ContainsFunc(e.Nodes, func(node spec.Node) bool { return node.Host == name && !node.Skipped }) {
		e.Errorf(field, "host %s is %s; start it, or take it out of the list", name, status)
	} else {
		e.Warnf(field, "host %s is %s; until it is back, apply with -refresh=false if the state holds a VM there", name, status)
	}
}

// takesEdits is false for a node whose VM no apply changes.
func takesEdits(node spec.Node) bool { return node.AdoptedFrom == "" && !node.Skipped }

// newNodes are those whose VMs an apply would make, on hosts that can be asked.
func (e *exam) newNodes() []spec.Node {
	return slices.DeleteFunc(slices.Clone(e.Nodes), func(n spec.Node) bool { return e.own[n.Name] != nil && !e.isRebuilt(n) || e.hosts[n.Host] == nil })
}

func (e *exam) isRebuilt(node spec.Node) bool {
	return e.Plan != nil && slices.Contains(e.Plan.Deleted, e.resourceOf(node))
}

// poolOf returns a node's pool as it was written, and the pool's field.
func (e *exam) poolOf(node spec.Node) (spec.Pool, string) {
	if node.IsController() {
		return e.Cluster.Controllers, "controllers"
	}
	return e.Cluster.Workers[node.Pool], "workers." + node.Pool
}

// fieldOf returns the field of a node's key: its override's if that sets it,
// and otherwise its pool's.
func (e *exam) fieldOf(node spec.Node, key string, sets func(spec.Override) bool) string {
	pool, field := e.poolOf(node)
	if sets(pool.Nodes[node.Name]) {
		field += ".nodes." + node.Name
	}
	return field + "." + key
}
