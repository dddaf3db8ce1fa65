package doctor

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// orphans tells of each VM that an apply made for a node and never saved, before the
// node left the description. Nothing proves whose such a VM is, so cdk3s deletes none.
func (e *exam) orphans() (texts []string) {
	for _, guest := range e.guests {
		if !e.State.Exists || !e.isOrphan(guest) {
			continue
		}
		remedy := fmt.Sprintf("qm destroy %d", guest.VMID)
		if guest.Lock != "" {
			remedy = fmt.Sprintf("qm unlock %d && %s", guest.VMID, remedy)
		} else if guest.Status != "stopped" {
			remedy = fmt.Sprintf("qm stop %d && %s", guest.VMID, remedy)
		}
		texts = append(texts, fmt.Sprintf("%s, named %s, is in neither the description nor the state; a killed apply can leave such a VM; "+
			"if it holds nothing you need, remove it with: %s", guest, guest.Name, remedy))
	}
	return texts
}

func (e *exam) warnOfOrphans() {
	// A plan has them from its census.
	if e.Plan == nil {
		for _, text := range e.orphans() {
			e.Warnf("proxmox", "%s", text)
		}
	}
}

func (e *exam) isOrphan(guest *pveclient.Guest) bool {
	if !guest.IsVM() || bool(guest.Template) || e.isDown(guest) || !e.isNodeName(guest.Name) || slices.Contains(e.heldVMIDs, guest.VMID) ||
		slices.ContainsFunc(e.Nodes, func(node spec.Node) bool { return isNamed(guest, node.Hostname) }) {
		return false
	}
	address, err := netip.ParseAddr(e.addressOf(guest))
	if err != nil {
		// A clone has no address until the provider has configured it.
		return guest.Status != "running"
	}
	subnets := []string{e.Cluster.Network.Subnet}
	for _, pool := range e.Cluster.Workers {
		subnets = append(subnets, pool.Subnet)
	}
	return slices.ContainsFunc(subnets, func(subnet string) bool {
		prefix, err := netip.ParsePrefix(subnet)
		return err == nil && prefix.Contains(address)
	})
}

var plainNodeName = regexp.MustCompile(`^(controller\d*|[a-z][a-z0-9]*\d)$`)

// isNodeName takes a further hyphen only from a described pool, since k3s-edge-app1 may be a node of the cluster k3s-edge.
func (e *exam) isNodeName(name string) bool {
	node, isOurs := strings.CutPrefix(name, e.Cluster.Name+"-")
	pool := strings.TrimRight(node, "0123456789")
	_, isDescribed := e.Cluster.Workers[pool]
	return isOurs && (plainNodeName.MatchString(node) || isDescribed && pool != node)
}
