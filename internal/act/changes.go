package act

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/diagnose"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/observe"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
)

// ClusterPlan is what happens to one cluster.
type ClusterPlan struct {
	Name        string `json:"name"`
	Controllers int    `json:"controllers"`
	Workers     int    `json:"workers"`
	Version     string `json:"version"`
	// FromVersion is set in an upgrade.
	FromVersion string        `json:"fromVersion,omitempty"`
	Nodes       []*NodeChange `json:"nodes"`
	Addons      []AddonChange `json:"addons"`
	// Supporting has its further resources, such as an image's download or a port.
	Supporting []ResourceChange `json:"supporting"`
	Snapshot   bool             `json:"snapshot"`
	APIStaysUp bool             `json:"apiStaysUp"`
	Notes      []string         `json:"notes"`
	// Findings are the diagnosis's, whether or not the apply repairs them.
	Findings []diagnose.Finding `json:"findings"`

	live    *Live
	repairs repairs
	// newcomers must be Ready before the old nodes leave.
	newcomers []*diagnose.Node
	// discards names the nodes that may go with their data in this run, beyond operations.discardData.
	discards, rebuiltLater []string
	// furtherLosses has what goes with each node beside its data disks.
	furtherLosses map[string][]string
	// keepingK3s names the existing machines that leave, and are not reached.
	keepingK3s []string
	// unmarked names the nodes whose VMs get their marks.
	unmarked []string
}

func (c *ClusterPlan) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// Untold lists the findings that the plan has no line for, and no note.
func (plan *Plan) Untold() (findings []diagnose.Finding) {
	for _, c := range plan.Clusters {
		findings = append(findings, where(c.Findings, func(f diagnose.Finding) bool {
			return f.Repair.Note == "" && (!f.AsksForApply() || !c.hasLineFor(f))
		})...)
	}
	return findings
}

func (c *ClusterPlan) hasLineFor(f diagnose.Finding) bool {
	return slices.ContainsFunc(c.Addons, func(addon AddonChange) bool { return addon.Name == f.Addon }) ||
		slices.ContainsFunc(c.Nodes, func(n *NodeChange) bool { return n.Name == f.Node || f.Node == "" })
}

func actionOf(change *tfjson.ResourceChange) string {
	if change.Change.Actions.Replace() {
		return "replace"
	}
	return string(change.Change.Actions[0])
}

// describe puts Terraform's plan and the repairs into terms of nodes and add-ons.
func (plan *Plan) describe(stack *observe.Stack) {
	plan.Changes = !plan.saved.IsEmpty
	for _, c := range plan.Clusters {
		c.describe(plan.saved, stack)
		c.addMarks(stack)
		repaired := len(c.repairs.forget) + len(c.repairs.deleteFirst) + len(c.repairs.stop) + len(c.unmarked)
		plan.Changes = plan.Changes || len(c.Nodes)+len(c.Addons)+repaired > 0
	}
	for _, address := range slices.Sorted(maps.Keys(plan.saved.Changes)) {
		planned := plan.saved.Changes[address]
		resource, _ := stack.Find(address)
		owners := where(plan.Clusters, func(c *ClusterPlan) bool {
			return c.owns(planned, resource.Notes.Metadata.Path)
		})
		change := ResourceChange{Address: address, Action: actionOf(planned)}
		switch {
		case len(owners) == 0:
			plan.Own = append(plan.Own, change)
		case owners[0].isSupporting(planned):
			owners[0].Supporting = append(owners[0].Supporting, change)
		default:
			plan.Internal = append(plan.Internal, address)
		}
	}
	plan.Outputs = plan.saved.Outputs
}

// owns goes by the construct's path. A resource without one is plain JSON, or has left the stack.
func (c *ClusterPlan) owns(change *tfjson.ResourceChange, path string) bool {
	l := c.live
	name, hasPrefix := strings.CutPrefix(change.Name, l.Prefix)
	switch {
	case path != "" || !hasPrefix || change.ModuleAddress != "":
		return strings.HasPrefix(path, l.Path+"/")
	case slices.Contains([]string{"terraform_data", "proxmox_haresource", "proxmox_harule"}, change.Type):
		return strings.HasPrefix(change.Name, l.Namespace())
	case change.Type == pve.DownloadType:
		return strings.HasPrefix(name, "image_")
	case change.Type == l.VMType || l.Proxmox == nil && strings.HasPrefix(change.Type, "openstack_"):
		node, _, _ := strings.Cut(name, "_data")
		return slices.ContainsFunc(c.Nodes, func(n *NodeChange) bool { return n.Name == node })
	}
	return false
}

// isSupporting leaves out the VMs, the steps, and the secrets that come and go with the cluster.
func (c *ClusterPlan) isSupporting(change *tfjson.ResourceChange) bool {
	if strings.HasPrefix(change.Type, "tls_") || change.Type == "random_password" {
		return change.Change.Actions.Replace() && change.Name != c.live.Namespace()+"host"
	}
	return change.Type != c.live.VMType && !contract.IsData(change.Address)
}

func (c *ClusterPlan) describe(saved *tfrun.Plan, stack *observe.Stack) {
	l := c.live
	c.Name, c.Version, c.Controllers = l.Name, l.Version, len(l.Controllers())
	c.Workers = len(l.Nodes) - c.Controllers
	c.Nodes, c.Addons, c.Supporting = []*NodeChange{}, []AddonChange{}, []ResourceChange{}
	for _, n := range l.Nodes {
		if change := c.changeOf(n, saved); change.Action != "" {
			c.Nodes = append(c.Nodes, change)
		}
	}
	c.addDepartures(saved)
	c.describeKeptK3s()
	if l.Intent.Destroy {
		return
	}
	c.startControllersFirst()
	c.orderNewcomers(saved)
	c.describeAPI()
	if leaving := c.leavingControllers(); len(leaving) > 0 {
		c.note("Any saved snapshots on %s are first copied to the controllers that stay.", join(node.Names(leaving)))
	}
	if joining := c.joiningControllers(); len(joining) > 0 {
		c.note("Afterwards, any saved snapshots are copied to %s.", join(joining))
	}
	c.addAddons(saved, stack)
	if saved.Creates(l.Address(contract.Bucket)) {
		c.note("At the end, a snapshot proves the bucket.")
	}
}

// addDepartures adds the nodes that only the state has.
func (c *ClusterPlan) addDepartures(saved *tfrun.Plan) {
	l := c.live
	for _, old := range l.State.Departures(l.Cluster) {
		if l.Node(old.Name) == nil && saved.Deletes(old.Step) {
			c.Nodes = append(c.Nodes, &NodeChange{
				Name: old.Name, Action: Remove, Address: old.Address, Existing: old.Existing != nil,
				Drains: !l.Operations.Abandon, Reasons: []string{},
				LosesDisks: c.lostWith(old.Name, saved), isController: old.IsController, hostname: old.Hostname,
			})
		}
	}
}

func (c *ClusterPlan) with(action string) []*NodeChange {
	return where(c.Nodes, func(n *NodeChange) bool { return n.Action == action })
}

// hasDepartures reports whether nodes leave, which they do through a controller.
func (c *ClusterPlan) hasDepartures() bool {
	return !c.live.Operations.Abandon && len(c.with(Remove))+len(c.with(Rebuild)) > 0
}

// startControllersFirst is needed because Terraform starts a VM only after the departures.
func (c *ClusterPlan) startControllersFirst() {
	for _, change := range c.with(StartVM) {
		if change.isController && c.hasDepartures() && !slices.Contains(c.repairs.start, change.Name) {
			c.repairs.start = append(c.repairs.start, change.Name)
			c.note("%s is started first, since nodes leave through the controllers.", change.Name)
		}
	}
}

// orderNewcomers has the new nodes Ready before the old ones leave, where that can be done.
func (c *ClusterPlan) orderNewcomers(saved *tfrun.Plan) {
	l := c.live
	// A node that an earlier apply has failed to bring in is new too.
	newcomers := where(l.Nodes, func(n *diagnose.Node) bool {
		hasWork := saved.Creates(l.StepOf(n.Node)) || n.IsController() && saved.Creates(l.Address(contract.Controllers))
		return hasWork && !n.HasJoined() && !c.isSkipped(n)
	})
	if len(newcomers) == 0 || len(c.with(Remove)) == 0 || l.Operations.Abandon {
		return
	}
	for _, old := range c.with(Remove) {
		if reason := c.whyLeavesFirst(old, newcomers); reason != "" {
			c.note("The old nodes leave BEFORE the new ones join, since %s.", reason)
			return
		}
	}
	c.newcomers = newcomers
	c.note("The new nodes are Ready before the old ones leave.")
}

func (c *ClusterPlan) whyLeavesFirst(old *NodeChange, newcomers []*diagnose.Node) string {
	l := c.live
	switch {
	case old.isController && l.Kubernetes == nil:
		return "no controller that stays can tell whether " + old.Name + " is up"
	case old.isController && l.IsLeavingNodeDown(old.hostname):
		return "etcd takes no member while " + old.Name + " is down"
	}
	vmid := observe.Attributes[observe.StoredVM](l.State, l.VM(old.Name)).VMID()
	for _, n := range newcomers {
		if n.Address == old.Address || n.Hostname == old.hostname || n.VMID != 0 && n.VMID == vmid {
			return n.Name + " takes the address, hostname or VMID of " + old.Name
		}
	}
	return ""
}

// describeAPI says whether clients keep the API throughout.
func (c *ClusterPlan) describeAPI() {
	l := c.live
	if l.Kubernetes == nil || l.Intent.Restore {
		return
	}
	// A new controller may join only after the restart.
	staying := where(l.Controllers(), func(n *diagnose.Node) bool { return n.IsStored && !c.isSkipped(n) })
	remedy := " With network.vip it would stay up."
	if l.Network.VIP != "" || l.Network.APIHost != "" {
		remedy = ""
	}
	for _, n := range where(c.Nodes, func(n *NodeChange) bool { return n.isController }) {
		restarts := n.Action == RestartK3s || n.Action == RestartVM
		isInKubeconfig := strings.Contains(l.State.Endpoint(l.Cluster), "//"+n.Address+":")
		switch {
		case restarts && len(staying) < 3:
			c.note("The API is away while a controller restarts. With three controllers it would stay up.")
			return
		case isInKubeconfig && (restarts || n.Action == Rebuild || n.Action == Remove):
			c.note("The API is away for clients while %s is, since their kubeconfig names it.%s", n.Name, remedy)
			return
		}
	}
	c.APIStaysUp = true
}
