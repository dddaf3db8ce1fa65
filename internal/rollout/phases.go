package rollout

import (
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// phases is the order of an apply. A destroy goes through it backwards.
//
// Each phase but the machines is one resource, terraform_data.k3s_<name>. Users'
// states hold these names and the shape of their triggers, so neither may change.
var phases = []phase{
	// What can be refused before any VM is touched.
	{name: "pins", body: (*Rollout).pins, isConstruct: true},
	{name: "disk_sizes", body: (*Rollout).diskSizes, isConstruct: true},
	{name: "disk_edits", body: (*Rollout).diskEdits, only: onProxmox},
	{name: "disk_baseline", body: (*Rollout).diskBaseline, only: onProxmox},
	{name: "disk_drift", body: (*Rollout).diskDrift, only: onProxmox},
	{name: "disk_check", body: (*Rollout).diskCheck, only: onProxmox, after: names{"pins"}, isConstruct: true},
	{name: "made_with", body: (*Rollout).madeWith},
	{name: "region", body: (*Rollout).region, only: hasVolumes},
	{name: "rotation", body: (*Rollout).rotation, only: hasOwnTokens},
	// The VMs wait for the tokens and the CAs, so that a destroy which stops halfway keeps them.
	{name: "secrets", body: (*Rollout).secrets, after: names{"rotation"}, isConstruct: true},

	{name: machines, after: names{"pins", "disk_sizes", "disk_check", "secrets"}},
	{name: "release", body: (*Rollout).release, only: guardsOnlyController},

	// From here on, every login checks the node's host key.
	{name: "contact", body: (*Rollout).contact, after: names{machines}},
	{name: "contacts", body: (*Rollout).contacts},
	{name: "known", body: (*Rollout).known},

	// These act on destroy, and so in reverse: workers leave before controllers,
	// so that none leaves through one that is on its way out. No node joins
	// before they exist, or a failed apply and a revert would destroy etcd
	// members without removing them.
	{name: "leave_controller", body: leave(node.Controller), after: names{machines, "release", "known"}},
	{name: "leave_worker", body: leave(node.Worker), after: names{"leave_controller"}},
	{name: "teardown", body: (*Rollout).teardown, after: names{"leave_controller", "leave_worker"}, mark: teardownMark},

	{name: "variables", body: (*Rollout).checkVariables, only: hasVariables},
	// A new teardown means that a destroy has left its mark, which prepare clears.
	{name: "prepare", body: (*Rollout).prepare, after: names{"variables"}, againAfter: names{"teardown"}, mark: prepareMark},
	{name: "birth", body: (*Rollout).birth, after: names{"prepare"}},
	{name: "bootstrap", body: (*Rollout).bootstrap, after: names{"birth"}},
	{name: "controllers", body: (*Rollout).controllers, againAfter: names{"bootstrap", "prepare"}},

	// These remember what the controllers have reached. History reads them.
	{name: "minors", body: (*Rollout).minors, after: names{"controllers"}},
	{name: "members", body: (*Rollout).members, after: names{"controllers"}},
	{name: "seats", body: (*Rollout).seats, after: names{"members"}},
	{name: "roster", body: (*Rollout).roster, after: names{"controllers"}},
	{name: "history", body: (*Rollout).history, againAfter: names{"bootstrap"}},

	{name: "worker", body: (*Rollout).worker, after: names{"history"}, againAfter: names{"bootstrap"}, mark: workerMark},
	{name: "verify", body: (*Rollout).verify, after: names{"history"}, againAfter: names{"controllers", "worker"}},
	{name: ready, body: func(*Rollout) tf.Data { return tf.Data{} }, after: names{"verify"}, isConstruct: true},
	// Nothing waits for this, since the bucket may run on the cluster.
	{name: "bucket", body: (*Rollout).bucket, only: hasBucket, after: names{ready}},

	// These refuse at plan time.
	{name: "disks_changed", body: (*Rollout).disksChanged, only: mayRetryDisks},
	{name: "review", body: (*Rollout).review},
}

const machines, ready = "machines", "ready"

type names = []string

type phase struct {
	name string
	// body gives the resource, without what the following fields add.
	body func(*Rollout) tf.Data
	// only leaves the phase out of clusters for which it is false.
	only func(*Rollout) bool
	// after lists the phases that must have ended before this one starts.
	after names
	// againAfter does too, and also runs this one again whenever they have run.
	againAfter names
	// mark gives the trigger that changes when this phase has run. Default: its id.
	mark func(tf.Address) (key string, value tf.Expr)
	// isConstruct lets constructs depend on it, at the cost of calls to Node.
	isConstruct bool
}
