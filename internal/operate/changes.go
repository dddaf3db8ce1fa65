package operate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/addons"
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

	*survey  `json:"-"`
	*repairs `json:"-"`
	// newcomers must be Ready before the old nodes leave.
	newcomers []*sighting
}

// AddonChange has the action install, update, uninstall, or "may change" for a text that only the apply knows.
type AddonChange struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	// From and To are a chart's versions.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

func actionOf(change *tfjson.ResourceChange) string {
	if change.Change.Actions.Replace() {
		return "replace"
	}
	return string(change.Change.Actions[0])
}

func (p *Project) describe(plan *Plan) {
	for _, c := range plan.Clusters {
		c.describe(plan.saved, plan.options.Destroy)
		plan.Changes = plan.Changes || len(c.Nodes)+len(c.forgotten)+len(c.leftovers)+len(c.twins) > 0
	}
	plan.Changes = plan.Changes || !plan.saved.IsEmpty
	for _, address := range slices.Sorted(maps.Keys(plan.saved.Changes)) {
		change := ResourceChange{Address: address, Action: actionOf(plan.saved.Changes[address])}
		resource, _ := p.resource(address)
		at := slices.IndexFunc(plan.Clusters, func(c *ClusterPlan) bool { return c.owns(plan.saved.Changes[address], resource.Notes.Metadata.Path) })
		switch {
		case at < 0:
			plan.Own = append(plan.Own, change)
		case plan.Clusters[at].isSupporting(plan.saved.Changes[address]):
			plan.Clusters[at].Supporting = append(plan.Clusters[at].Supporting, change)
		}
	}
}

// owns goes by the construct's path, which a resource that has left the stack no longer has.
func (c *ClusterPlan) owns(change *tfjson.ResourceChange, path string) bool {
	name, hasPrefix := strings.CutPrefix(change.Name, c.Prefix)
	if path != "" || !hasPrefix || change.ModuleAddress != "" {
		return strings.HasPrefix(path, c.Path+"/")
	}
	name, _, _ = strings.Cut(name, "_data")
	return isData(change.Address) && strings.HasPrefix(name, "k3s_") || change.Type == downloadType && strings.HasPrefix(name, "image_") ||
		slices.Contains([]string{"proxmox_haresource", "proxmox_harule"}, change.Type) && strings.HasPrefix(name, "k3s_") ||
		slices.ContainsFunc(c.Nodes, func(n *NodeChange) bool { return n.Name == name }) &&
			(change.Type == c.VMType || c.Proxmox == nil && strings.HasPrefix(change.Type, "openstack_"))
}

// isSupporting leaves out the VMs, the steps, and the secrets that come and go with the cluster.
func (c *ClusterPlan) isSupporting(change *tfjson.ResourceChange) bool {
	isSecret := strings.HasPrefix(change.Type, "tls_") || change.Type == "random_password"
	return change.Type != c.VMType && !isData(change.Address) && (!isSecret || change.Change.Actions.Replace() && change.Name != c.Prefix+"k3s_host")
}

func (c *ClusterPlan) describe(saved *tfrun.Plan, destroys bool) {
	c.Name, c.Version, c.APIStaysUp = c.survey.Name(), c.Description.K3s.Version, !destroys && c.via != nil
	c.Nodes, c.Addons, c.Supporting = []*NodeChange{}, []AddonChange{}, []ResourceChange{}
	for _, n := range c.nodes {
		if n.IsController() {
			c.Controllers++
		} else {
			c.Workers++
		}
		if change := c.changeOf(n, saved); change != nil {
			c.Nodes = append(c.Nodes, change)
		}
	}
	c.addDepartures(saved)
	if !destroys {
		c.startControllersFirst()
		c.judgeOrder(saved)
		c.judgeAPI()
		c.addAddons(saved)
		if saved.Creates(c.phase("bucket")) {
			c.note("At the end, a snapshot proves the bucket.")
		}
	}
	c.Notes = append([]string{}, c.notes...)
}

// addDepartures adds the nodes that only the state has.
func (c *ClusterPlan) addDepartures(saved *tfrun.Plan) {
	for _, role := range []node.Role{node.Controller, node.Worker} {
		departures := c.state.departures(c.Cluster, role)
		for _, name := range slices.Sorted(maps.Keys(departures)) {
			if c.named(name) == nil && saved.Deletes(c.instance(leavePhase(role), name)) {
				c.Nodes = append(c.Nodes, &NodeChange{
					Name: name, Action: Remove, Address: departures[name].Address, Drains: !c.Description.Operations.Abandon, Reasons: []string{},
					LosesDisks: c.dataDisks(name, saved), role: role, hostname: departures[name].Hostname,
				})
			}
		}
	}
}

func (c *ClusterPlan) with(action string) []*NodeChange {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *NodeChange) bool { return n.Action != action })
}

// hasDepartures reports whether nodes leave, which they do through a controller.
func (c *ClusterPlan) hasDepartures() bool {
	return !c.Description.Operations.Abandon && len(c.with(Remove))+len(c.with(Rebuild)) > 0
}

// startControllersFirst is needed because Terraform starts a VM only after the departures.
func (c *ClusterPlan) startControllersFirst() {
	for _, change := range c.with(StartVM) {
		if n := c.named(change.Name); n.IsController() && c.hasDepartures() && !slices.Contains(c.stopped, n) {
			c.stopped = append(c.stopped, n)
			c.note("%s is started first, since nodes leave through the controllers.", n.Name)
		}
	}
}

// judgeOrder also counts as new a node that an earlier apply has failed to bring in.
func (c *ClusterPlan) judgeOrder(saved *tfrun.Plan) {
	newcomers := slices.DeleteFunc(slices.Clone(c.nodes), func(n *sighting) bool {
		hasWork := saved.Creates(c.stepOf(n.Node)) || n.IsController() && saved.Creates(c.phase("controllers"))
		return n.Skipped || !hasWork || n.isStored && (n.kube.isReady() || n.kube.ours("machine") != "")
	})
	removed := c.with(Remove)
	if len(newcomers) == 0 || len(removed) == 0 || c.Description.Operations.Abandon {
		return
	}
	const before = "The old nodes leave BEFORE the new ones join, since "
	for _, old := range removed {
		if old.role == node.Controller && c.apiErr != nil {
			c.note(before+"no controller that stays can tell whether %s is up.", old.Name)
			return
		} else if old.role == node.Controller && !c.byKind["Node"][old.hostname].isReady() {
			c.note(before+"etcd takes no member while %s is down.", old.Name)
			return
		}
		for _, heir := range newcomers {
			vm := c.census.Held[c.vmAddress(old.Name)]
			if heir.Address == old.Address || heir.Hostname == old.hostname || vm != nil && vm.VMID == heir.VMID {
				c.note(before+"%s takes the address, hostname or VMID of %s.", heir.Name, old.Name)
				return
			}
		}
	}
	c.newcomers = newcomers
	c.note("The new nodes are Ready before the old ones leave.")
}

func (c *ClusterPlan) judgeAPI() {
	live, network := c.liveControllers(), c.Description.Network
	// Clients name the first controller that the last apply had.
	isOnlyWay := func(n *NodeChange) bool {
		return network.VIP == "" && network.APIHost == "" && strings.Contains(c.state.output(c.Prefix+"api_endpoint"), "//"+n.Address+":")
	}
	for _, n := range c.Nodes {
		goesDown := n.Action == RestartK3s || n.Action == RestartVM || n.Action == Rebuild || n.Action == Remove
		switch {
		case n.role != node.Controller || !goesDown || !c.APIStaysUp:
		case len(live) < 3 && (n.Action == RestartK3s || n.Action == RestartVM):
			c.APIStaysUp = false
			c.note("The API is away while a controller restarts. With three controllers it would stay up.")
		case isOnlyWay(n):
			c.APIStaysUp = false
			c.note("The API is away for clients while %s is, since the kubeconfig names it. With network.vip it would stay up.", n.Name)
		}
	}
}

// removedManifest is the checksum of the file that an uninstalled add-on leaves.
var removedManifest = fmt.Sprintf("%x", sha256.Sum256([]byte("# removed\n")))

func (c *ClusterPlan) addAddons(saved *tfrun.Plan) {
	if !saved.Creates(c.phase("controllers")) {
		return
	}
	at := slices.IndexFunc(c.nodes, func(n *sighting) bool { return n.facts.is("datastore") && !n.isOther })
	if at < 0 && c.wasReady() {
		c.note("No controller answers, so this plan cannot tell which add-ons change.")
		return
	}
	kept := map[string]string{}
	if at >= 0 {
		kept = c.nodes[at].facts.manifests()
		maps.DeleteFunc(kept, func(_, sum string) bool { return sum == removedManifest })
	}
	files := slices.AppendSeq(slices.Collect(maps.Keys(kept)), maps.Keys(c.survey.Addons))
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		wanted, isDescribed := c.survey.Addons[file]
		change := AddonChange{Name: addons.NameOf(file), To: wanted.Version}
		if chart := c.byKind["HelmChart"][change.Name]; chart != nil {
			change.From = chart.Spec.Version
		}
		switch {
		case !isDescribed:
			change.Action = "uninstall"
		case kept[file] == "":
			change.Action = "install"
		case wanted.SHA256 == kept[file]:
			continue
		default:
			change.Action = cmp.Or(map[string]string{"": "may change"}[wanted.SHA256], "update")
		}
		c.Addons = append(c.Addons, change)
	}
}
