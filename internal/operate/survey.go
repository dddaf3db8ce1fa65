package operate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/proxmox/doctor"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// survey is a cluster as its machines tell it.
type survey struct {
	*Cluster
	state *stored
	id    string
	nodes []*sighting
	depth depth

	// client is nil where there is no Proxmox, and with proxmoxErr.
	client     *pveclient.Client
	proxmoxErr error
	census     doctor.Census

	// via is a controller whose API answers. With apiErr there is none, and no object.
	via    *sighting
	apiErr error
	objects
}

// sighting is one node.
type sighting struct {
	spec.Node
	// isStored says that the state holds its VM.
	isStored bool
	// vm is that VM, if it is there.
	vm       *pveclient.Guest
	settings []pveclient.Setting
	// facts is nil with silence, and for a node that was not asked.
	facts   facts
	silence error
	// isOther says that another machine has answered at its address.
	isOther bool
	kube    *object
}

func (n *sighting) showsOtherKey() bool { return errors.Is(n.silence, errOtherHostKey) }

func (n *sighting) isUp() bool { return n.facts.is("active") && !n.isOther }

// isReady asks the machine too, since a Node stays Ready for a while after its kubelet has gone.
func (n *sighting) isReady() bool {
	return n.isUp() && n.kube.isReady() && (!n.IsController() || n.facts.is("serving"))
}

func (n *sighting) isInMaintenance() bool { return n.kube.ours("maintenance") != "" }

// host is where the VM is, or would be made.
func (n *sighting) host() string {
	if n.vm != nil {
		return n.vm.Node
	}
	return n.Host
}

// sizeKeys are the settings of a VM that the description decides, and that wait for a restart.
var sizeKeys = []string{"cores", "sockets", "memory", "cpu", "hostpci", "agent"}

func (n *sighting) hasPendingSize() bool {
	return slices.ContainsFunc(n.settings, func(s pveclient.Setting) bool {
		return s.IsPending() && slices.Contains(sizeKeys, strings.TrimRight(s.Key, "0123456789"))
	})
}

func (s *survey) isHostDown(n *sighting) bool { return n.vm != nil && !s.census.Up[n.vm.Node] }

func (s *survey) named(name string) *sighting {
	if at := slices.IndexFunc(s.nodes, func(n *sighting) bool { return n.Name == name }); at >= 0 {
		return s.nodes[at]
	}
	return nil
}

func (p *Project) subject(c *Cluster, state *stored) doctor.Subject {
	return doctor.Subject{BPG: c.Login.Provider == "bpg", Config: *c.Proxmox, Resolved: c.Resolved, State: state.State, Prefix: c.Prefix, IsAlone: p.IsDescription}
}

// survey asks Proxmox and the nodes side by side. What is silent costs a few seconds at most.
func (p *Project) survey(ctx context.Context, c *Cluster, state *stored) *survey {
	return p.surveyAt(ctx, c, state, fully)
}

func (p *Project) surveyAt(ctx context.Context, c *Cluster, state *stored, how depth) *survey {
	c.trust(state)
	s := &survey{Cluster: c, state: state, id: state.clusterID(c), depth: how}
	for _, n := range c.Nodes {
		s.nodes = append(s.nodes, &sighting{Node: n, isStored: state.has(s.storedAddress(n))})
	}
	var both sync.WaitGroup
	if c.Proxmox != nil {
		both.Go(func() {
			if s.proxmoxErr = s.askProxmox(ctx, p.subject(c, state)); s.proxmoxErr != nil {
				s.client = nil
			}
		})
	}
	s.askNodes(ctx)
	both.Wait()
	return s
}

// storedAddress is an adopted VM's old one until the first apply.
func (s *survey) storedAddress(n spec.Node) string {
	if s.state.has(n.AdoptedFrom) {
		return n.AdoptedFrom
	}
	return s.vmAddress(n.Name)
}

func (s *survey) askProxmox(ctx context.Context, subject doctor.Subject) (err error) {
	// The endpoint's own host may be the dead one.
	connecting, cancel := context.WithTimeout(ctx, 2*glanceTimeout)
	defer cancel()
	if s.client, err = pveclient.Connect(connecting, s.Login); err != nil {
		return err
	}
	if s.census, err = doctor.TakeCensus(ctx, s.client, subject); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, n := range s.nodes {
		if address := s.storedAddress(n.Node); !slices.Contains(s.census.Strangers, address) {
			n.vm = s.census.Held[address]
		}
		if n.vm != nil && !s.isHostDown(n) {
			group.Go(func() (err error) {
				if n.settings, err = s.client.Settings(ctx, n.vm); err != nil {
					return err
				}
				running, err := s.client.IsRunning(ctx, n.vm)
				n.vm.Status = map[bool]string{true: "running", false: "stopped"}[running]
				return err
			})
		}
	}
	return group.Wait()
}

// askNodes does not let the API wait for the workers.
func (s *survey) askNodes(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { s.ask(ctx, node.Worker) })
	s.apiErr = errors.New("no controller's Kubernetes API answers")
	for _, n := range s.ask(ctx, node.Controller) {
		if s.via == nil && n.facts.is("serving") && !n.isOther {
			if s.objects, s.apiErr = s.readObjects(ctx, n.Node); s.apiErr == nil {
				s.via = n
			}
		}
	}
	workers.Wait()
	for _, n := range s.nodes {
		n.kube = s.byKind["Node"][n.Hostname]
	}
}

func (s *survey) ask(ctx context.Context, role node.Role) (asked []*sighting) {
	var nodes []spec.Node
	for _, n := range s.nodes {
		if n.isStored && node.RoleOf(n.Node) == role {
			asked, nodes = append(asked, n), append(nodes, n.Node)
		}
	}
	found, silent := s.gather(ctx, s.id, nodes, s.depth)
	for _, n := range asked {
		n.facts, n.silence = found[n.Name], silent[n.Name]
		n.isOther = n.showsOtherKey() || n.facts != nil && !s.isOwnMachine(n)
	}
	return asked
}

func (s *survey) isOwnMachine(n *sighting) bool {
	short, _, _ := strings.Cut(n.Hostname, ".")
	mac := attributes[storedVM](s.state, s.storedAddress(n.Node)).MACAddress()
	// Until its first apply, an adopted cluster has no ID.
	return strings.EqualFold(n.facts["name"], short) && (s.id == "" || !n.facts.is("foreign")) &&
		(mac == "" || n.AdoptedFrom != "" || n.facts.lists("cards", mac))
}

// strayNodes are Kubernetes Nodes that the description lacks.
func (s *survey) strayNodes() []string {
	stray := maps.Clone(s.byKind["Node"])
	for _, n := range s.nodes {
		delete(stray, n.Hostname)
	}
	return slices.Sorted(maps.Keys(stray))
}
