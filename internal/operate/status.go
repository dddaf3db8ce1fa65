package operate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cdk3s/cdk3s/internal/node/addons"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// Status is the live cluster against its description. Its JSON is what status --json prints.
type Status struct {
	Name string `json:"name"`
	// Healthy is false with any problem. Warnings do not count.
	Healthy  bool         `json:"healthy"`
	Problems []string     `json:"problems"`
	Warnings []string     `json:"warnings"`
	Nodes    []NodeStatus `json:"nodes"`

	VIP       string `json:"vip,omitempty"`
	VIPHolder string `json:"vipHolder,omitempty"`
	// NewestSnapshot is the newest on any controller's disk.
	NewestSnapshot     string    `json:"newestSnapshot,omitempty"`
	NewestSnapshotTime time.Time `json:"newestSnapshotTime,omitzero"`
	FailedAddons       []string  `json:"failedAddons"`
	// Kubeconfigs are the limited ones that are out.
	Kubeconfigs []Grant `json:"kubeconfigs"`
	// AdminCertificateExpiry is the kubeconfig's, and APICertificateExpiry the earliest of the controllers'.
	AdminCertificateExpiry time.Time `json:"adminCertificateExpiry,omitzero"`
	APICertificateExpiry   time.Time `json:"apiCertificateExpiry,omitzero"`
}

// NodeStatus is one node's.
type NodeStatus struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Host    string `json:"host,omitempty"`
	// Power is running, stopped, absent or unknown, and empty without Proxmox.
	Power   string `json:"power,omitempty"`
	Ready   bool   `json:"ready"`
	Version string `json:"version,omitempty"`
	// Etcd is voter or learner.
	Etcd           string `json:"etcd,omitempty"`
	Cordoned       bool   `json:"cordoned"`
	Maintenance    bool   `json:"maintenance"`
	PendingRestart bool   `json:"pendingRestart"`
	Outdated       bool   `json:"outdated"`
}

// expiryNotice is how long before a certificate's end the status warns.
const expiryNotice = 30 * 24 * time.Hour

func (s *Status) problem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

func (s *Status) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Status reads a cluster, and changes nothing.
func (p *Project) Status(ctx context.Context, c *Cluster) (*Status, error) {
	state, err := p.state(ctx)
	if err != nil {
		return nil, err
	}
	s := p.surveyAt(ctx, c, state, briefly)
	status := s.status(time.Now())
	if s.byKind["Namespace"][grantsNamespace] != nil {
		grants, err := c.grants(ctx, s.via.Node)
		if err != nil {
			status.warn("the limited kubeconfigs are not listed: %v", err)
		}
		status.Kubeconfigs = append(status.Kubeconfigs, slices.DeleteFunc(grants, Grant.hasExpired)...)
	}
	return status, ctx.Err()
}

func (s *survey) status(now time.Time) *Status {
	status := &Status{Name: s.Name(), Problems: []string{}, Warnings: []string{}, FailedAddons: []string{}, Kubeconfigs: []Grant{}, VIP: s.Description.Network.VIP}
	if s.proxmoxErr != nil {
		status.warn("the VMs were not checked: %v", s.proxmoxErr)
	}
	if s.apiErr != nil && s.id != "" {
		status.problem("%v; see: cdk3s logs %s", s.apiErr, s.nodes[0].Name)
	}
	for _, n := range s.nodes {
		status.Nodes = append(status.Nodes, s.statusOf(n))
		switch trouble := s.troubleOf(n); {
		case n.isInMaintenance():
			status.warn("%s is in maintenance; end it with: cdk3s maintenance %s --end", n.Name, n.kube.ours("maintenance"))
		case trouble != "":
			status.problem("%s %s", n.Name, trouble)
		case n.kube.ours("held") != "":
			status.warn("%s is drained for a restart; if that was cut off, run: cdk3s restart", n.Name)
		}
	}
	status.Warnings = append(status.Warnings, s.census.Orphans...)
	for _, name := range s.strayNodes() {
		status.warn("the Node %s is not in the description", name)
	}
	if secret := s.unfinishedRotation(); secret != "" {
		status.warn("a rotation is under way, or was cut off; to finish it, run: cdk3s rotate %s", secret)
	}
	s.judgeControllers(status)
	s.judgeAddons(status)
	status.AdminCertificateExpiry = attributes[struct {
		End time.Time `json:"validity_end_time"`
	}](s.state, "tls_locally_signed_cert."+s.Prefix+"k3s_admin").End.UTC().Truncate(time.Second)
	status.judgeExpiry(now, "the kubeconfig's certificate", status.AdminCertificateExpiry, "cdk3s apply, then cdk3s kubeconfig")
	status.judgeExpiry(now, "the API's certificate", status.APICertificateExpiry, "cdk3s restart --all")
	status.Healthy = len(status.Problems) == 0
	return status
}

func (s *survey) statusOf(n *sighting) NodeStatus {
	status := NodeStatus{
		Name: n.Name, Address: n.Address, Host: n.host(), Ready: n.isReady(), Etcd: s.members[n.Hostname], Maintenance: n.isInMaintenance(),
		PendingRestart: slices.ContainsFunc(n.settings, pveclient.Setting.IsPending), Outdated: isOutdated(s.Cluster, s.state, n.Node),
	}
	if n.kube != nil {
		status.Version, status.Cordoned = n.kube.Status.NodeInfo.KubeletVersion, n.kube.Spec.Unschedulable
	}
	switch {
	case s.Proxmox == nil:
	case s.client == nil || s.isHostDown(n):
		status.Power = "unknown"
	case n.vm == nil:
		status.Power = "absent"
	default:
		status.Power = n.vm.Status
	}
	return status
}

// troubleOf says what is wrong with a node, the deepest cause first, and what to do.
func (s *survey) troubleOf(n *sighting) string {
	const apply = "; run: cdk3s apply"
	rebuild := "; see cdk3s logs " + n.Name + ", or rebuild it with: cdk3s replace " + n.Name
	switch {
	case !n.isStored || s.client != nil && n.vm == nil:
		return "has no VM" + apply
	case s.isHostDown(n):
		return "is on " + n.vm.Node + ", which is down; start that host, or see: cdk3s plan"
	case len(s.census.Own[n.Name]) > 1:
		return fmt.Sprintf("has twins: %s; cdk3s plan says what to do with each", s.census.Own[n.Name])
	case n.vm != nil && n.vm.Status == "stopped":
		return "is stopped" + apply
	case n.showsOtherKey():
		return "is not trusted: " + s.otherHostKey(n.Name, n.Address)
	case n.facts == nil:
		return fmt.Sprintf("does not answer (%v); if it is dead, run: cdk3s replace %s", n.silence, n.Name)
	case n.isOther:
		return "is not the machine that answers at " + n.Address + "; run: cdk3s doctor"
	case s.isWiped(n):
		return "has lost its data; rebuild it with: cdk3s replace " + n.Name
	case !n.isUp():
		return "does not run k3s" + apply
	case s.apiErr != nil:
		return ""
	case !n.isReady():
		return "is not Ready" + rebuild
	case n.kube.Status.NodeInfo.KubeletVersion != s.Description.K3s.Version:
		return "runs " + n.kube.Status.NodeInfo.KubeletVersion + ", not " + s.Description.K3s.Version + apply
	case n.IsController() && len(s.members) > 0 && s.members[n.Hostname] != "voter":
		return "has no vote in etcd" + rebuild
	}
	return ""
}

// isWiped is true of a controller that etcd still counts, and that has nothing to vote with.
func (s *survey) isWiped(n *sighting) bool {
	return n.IsController() && n.facts != nil && !n.isOther && !n.facts.is("datastore") && s.members[n.Hostname] == "voter"
}

func (s *survey) judgeControllers(status *Status) {
	if s.membersUnread {
		status.problem("etcd's members cannot be read on %s; see: cdk3s logs %[1]s", s.via.Name)
	}
	var holders []string
	controllers, onHost, members := 0, map[string]int{}, maps.Clone(s.members)
	for _, n := range s.nodes {
		if !n.IsController() {
			continue
		}
		controllers++
		onHost[n.host()]++
		delete(members, n.Hostname)
		if status.VIP != "" && n.facts.is("vip") {
			holders = append(holders, n.Name)
		}
		if name, taken := n.facts.snapshot(); taken.After(status.NewestSnapshotTime) {
			status.NewestSnapshot, status.NewestSnapshotTime = name, taken
		}
		if expiry := n.facts.certificateExpiry(); !expiry.IsZero() && expiry.Before(cmp.Or(status.APICertificateExpiry, expiry.Add(1))) {
			status.APICertificateExpiry = expiry
		}
	}
	for _, host := range slices.Sorted(maps.Keys(onHost)) {
		if host != "" && controllers > 1 && onHost[host] >= controllers-controllers/2 {
			status.warn("host %s holds %d of the %d controllers, so etcd loses its quorum with it", host, onHost[host], controllers)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		status.problem("etcd has the member %s, which is not in the description; run: cdk3s apply", name)
	}
	if status.VIPHolder = join(holders); status.VIP != "" && s.id != "" && len(holders) != 1 {
		status.problem("the VIP %s is held by %s; see: kubectl -n kube-system logs daemonset/kube-vip", status.VIP, cmp.Or(status.VIPHolder, "no controller"))
	}
}

func (s *survey) judgeAddons(status *Status) {
	if s.via == nil {
		return
	}
	for _, addon := range s.unfinishedAddons(s.objects) {
		if !addon.isUnderWay {
			status.problem("%s", addon.text)
		}
		if addon.hasFailed {
			status.FailedAddons = append(status.FailedAddons, addons.NameOf(addon.file))
		}
	}
}

func (s *Status) judgeExpiry(now time.Time, what string, expiry time.Time, remedy string) {
	switch {
	case expiry.IsZero():
	case expiry.Before(now):
		s.problem("%s has expired; run: %s", what, remedy)
	case expiry.Before(now.Add(expiryNotice)):
		s.warn("%s expires on %s; run: %s", what, expiry.Format(time.DateOnly), remedy)
	}
}
