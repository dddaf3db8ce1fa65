package operate

import (
	"encoding/json"
	"strings"

	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

// stored is Terraform's state. It is a hint: after a kill it can be ahead of the machines, or behind them.
type stored struct {
	tfstate.State
	instances map[string]tfstate.Instance
}

func newStored(state tfstate.State) *stored {
	return &stored{State: state, instances: state.Instances()}
}

func noState() *stored { return newStored(tfstate.State{}) }

func (s *stored) has(address string) bool {
	_, has := s.instances[address]
	return has
}

// holdsTheSame goes by the objects, since a plan that is interrupted may write the state anew.
func (s *stored) holdsTheSame(other *stored) bool {
	for address := range s.instances {
		if !other.has(address) || attributes[struct{ ID string }](s, address) != attributes[struct{ ID string }](other, address) {
			return false
		}
	}
	return len(s.instances) == len(other.instances)
}

// attributes gives zeros for an instance that is absent, and for what has another shape.
func attributes[Shape any](s *stored, address string) (shape Shape) {
	_ = json.Unmarshal(s.instances[address].Attributes, &shape)
	return shape
}

// step is a resource that has run scripts.
type step struct {
	ID       string
	Triggers struct{ Value triggers } `json:"triggers_replace"`
}

// triggers has those of a node's step, and of a program's manifest.
type triggers struct {
	Version, Settings, Manifest, Cluster string
	// OS has a digest for each part of the os section, such as os-packages.
	OS map[string]string
}

// revision is how a node records the version and the settings that it runs with.
func revision(version, settings string) string { return version + " " + settings }

// departure is what a node's leave step remembers.
type departure struct{ Cluster, Hostname, Address string }

// departures has each node that the state holds, described or not, by its name.
func (s *stored) departures(c *Cluster, role node.Role) map[string]departure {
	nodes := map[string]departure{}
	for address := range s.instances {
		if key, isLeave := strings.CutPrefix(address, c.phase(leavePhase(role))+`["`); isLeave {
			nodes[strings.TrimSuffix(key, `"]`)] = attributes[struct{ Input struct{ Value departure } }](s, address).Input.Value
		}
	}
	return nodes
}

// clusterID is empty for a cluster that was never applied.
func (s *stored) clusterID(c *Cluster) string {
	for _, controller := range s.departures(c, node.Controller) {
		return controller.Cluster
	}
	return ""
}

func (s *stored) output(name string) (text string) {
	_ = json.Unmarshal(s.Outputs[name].Value, &text)
	return text
}

// storedVM has the attributes of all makers' VMs that the command reads.
type storedVM struct {
	pve.StoredVM
	CloneID int `json:"clone_id"`
	Disk    []struct {
		ImportFrom string `json:"import_from"`
	}
	// Clone is a name in Telmate's, and a block in bpg's.
	Clone       json.RawMessage
	ImageID     string                  `json:"image_id"`
	BlockDevice []struct{ UUID string } `json:"block_device"`
}
