package rollout

import (
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// phases is the order of an apply. A destroy goes through it backwards.
//
// Each phase but the machines is one resource, terraform_data.k3s_<name>. Users'
// states hold these names, so they cannot change. A new shape of its triggers
// runs a phase again when cdk3s is updated, which only some phases can bear.
var phases = []phase{
	// What can be refused before any VM is touched.
	{name: contract.SelfCheck, body: (*Rollout).selfCheck},
	{name: contract.Pins, body: (*Rollout).pins, isConstruct: true, waitsForProgram: true},
	{name: contract.DiskSizes, body: (*Rollout).diskSizes, isConstruct: true},
	{name: contract.Described, body: (*Rollout).described, only: importsToFixedVMIDs},
	{name: contract.DiskEdits, body: (*Rollout).diskEdits, only: asksNodesAboutDisks},
	{name: contract.DiskBaseline, body: (*Rollout).diskBaseline, only: asksNodesAboutDisks},
	{name: contract.DiskDrift, body: (*Rollout).diskDrift, only: asksNodesAboutDisks},
	{
		name: contract.DiskCheck, body: (*Rollout).diskCheck, only: asksNodesAboutDisks,
		after: names{contract.Pins}, isConstruct: true,
	},
	{name: contract.MadeWith, body: (*Rollout).madeWith},
	{name: contract.Region, body: (*Rollout).region, only: hasVolumes},
	{name: contract.DefaultKey, body: (*Rollout).defaultKey, only: listsNoKeys, after: names{contract.Pins}},
	{name: contract.Rotation, body: (*Rollout).rotation, only: hasOwnTokens},
	// The VMs wait for the tokens and the CAs, so that a destroy which stops halfway keeps them.
	{name: contract.Secrets, body: (*Rollout).secrets, after: names{contract.Rotation}, isConstruct: true},

	{name: machines, after: names{contract.Pins, contract.DiskSizes, contract.DiskCheck, contract.Secrets}},
	{name: contract.FirstSeen, body: (*Rollout).firstSeen, only: marksVMs},
	{name: contract.VMList, body: (*Rollout).noteVMs, only: listsVMs},
	{name: contract.Release, body: (*Rollout).release, only: guardsOnlyController},

	// From here on, every login checks the node's host key.
	{name: contract.Contact, body: (*Rollout).contact, after: names{machines}},
	{name: contract.Contacts, body: (*Rollout).contacts},
	{name: contract.Known, body: (*Rollout).known},
	// The departures wait for this, so that a node whose removal is refused keeps it.
	{name: contract.ATACheck, body: (*Rollout).ataCheck, only: detachesATA, after: names{contract.Known}},

	// These act on destroy, and so in reverse: workers leave before controllers,
	// so that none leaves through one that is on its way out. No node joins
	// before they exist, or a failed apply and a revert would destroy etcd
	// members without removing them.
	{name: contract.LeaveController, body: leave(node.Controller), after: names{
		machines, contract.Release, contract.Known, contract.ATACheck,
	}},
	{name: contract.LeaveWorker, body: leave(node.Worker), after: names{contract.LeaveController}},
	{
		name: contract.Teardown, body: (*Rollout).teardown,
		after: names{contract.LeaveController, contract.LeaveWorker}, trigger: teardownTrigger,
	},

	{name: contract.Variables, body: (*Rollout).checkVariables, only: hasVariablesOrTokens},
	// A new teardown means that a destroy has left its mark, which prepare clears.
	{
		name: contract.Prepare, body: (*Rollout).prepare, after: names{contract.Variables},
		againAfter: names{contract.Teardown}, trigger: prepareTrigger,
	},
	{name: contract.Birth, body: (*Rollout).birth, after: names{contract.Prepare}},
	{name: contract.Bootstrap, body: (*Rollout).bootstrap, after: names{contract.Birth}},
	{name: contract.Controllers, body: (*Rollout).controllers, againAfter: names{contract.Bootstrap, contract.Prepare}},

	// These remember what the controllers have reached. History reads them.
	{name: contract.Minors, body: (*Rollout).minors, after: names{contract.Controllers}},
	{name: contract.Members, body: (*Rollout).members, after: names{contract.Controllers}},
	{name: contract.ControllerNames, body: (*Rollout).controllerNames, after: names{contract.Members}},
	{name: contract.ControllerListing, body: (*Rollout).controllerListing, after: names{contract.Controllers}},
	{name: contract.History, body: (*Rollout).history, againAfter: names{contract.Bootstrap}},

	{
		name: contract.Worker, body: (*Rollout).worker, after: names{contract.History},
		againAfter: names{contract.Bootstrap}, trigger: workerTrigger,
	},
	{name: contract.Verify, body: (*Rollout).verify, after: names{contract.History}, againAfter: names{
		contract.Controllers, contract.Worker,
	}},
	{
		name: contract.Ready, body: func(*Rollout) tf.Data { return tf.Data{} },
		after: names{contract.Verify}, isConstruct: true,
	},
	{name: contract.WouldRestart, body: (*Rollout).wouldRestart, after: names{contract.Ready}},
	// Nothing waits for this, since the bucket may run on the cluster.
	{name: contract.Bucket, body: (*Rollout).bucket, only: hasBucket, after: names{contract.Ready}},

	// These refuse at plan time.
	{name: contract.DisksChanged, body: (*Rollout).disksChanged, only: mayRetryDisks},
	{name: contract.Review, body: (*Rollout).review},
}

// machines stands for the VMs, which are no terraform_data.
const machines contract.Phase = "machines"

type names = []contract.Phase

type phase struct {
	name contract.Phase
	// body gives the resource, without what the following fields add.
	body func(*Rollout) tf.Data
	// only leaves the phase out of clusters for which it is false.
	only func(*Rollout) bool
	// after lists the phases that must have ended before this one starts.
	after names
	// againAfter does too, and also runs this one again whenever they have run.
	againAfter names
	// trigger gives a value that changes when this phase has run. Default: its id.
	trigger func(tf.Address) (key string, value tf.Expr)
	// isConstruct lets constructs depend on it, at the cost of calls to Node.
	isConstruct bool
	// waitsForProgram gives a construct the cluster's DependsOn. No data source may
	// come after such a phase: Terraform would read it only in the apply, too late for a guard.
	waitsForProgram bool
}
