// Package inventory is what a stack tells the command about its clusters. It
// lies under the stack's key "//", which Terraform does not read, and has the
// description's own keys.
package inventory

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/addons"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// Format is the version of an Entry. It goes up when an earlier command would misread one.
const Format = 1

// The sections of a cluster. Its maker writes its own.
const (
	ClusterSection   = "cluster"
	OpenStackSection = "openstack"
	ProxmoxSection   = "proxmox"
)

// Entry is a cluster's section.
type Entry struct {
	Format int `yaml:"format"`
	// Path is the construct's.
	Path string `yaml:"path"`
	// Prefix starts every Terraform name.
	Prefix string `yaml:"prefix"`
	// Maker is the maker's name, and VMType the type of its VMs' resources.
	Maker  string `yaml:"maker"`
	VMType string `yaml:"vmType"`
	// Description lacks the settings that only the nodes need.
	Description spec.Cluster `yaml:"description"`
	// Addons are by the name of their manifest on the controllers.
	Addons map[string]Addon `yaml:"addons"`
}

// Addon is enough to tell whether an add-on changes.
type Addon struct {
	// SHA256 is empty for a manifest whose text is known only in an apply.
	SHA256 string `yaml:"sha256,omitempty"`
	// Version is a chart's.
	Version string `yaml:"version,omitempty"`
}

// NewEntry takes a resolved description.
func NewEntry(cluster spec.Cluster, path, prefix, maker, vmType string) Entry {
	entry := Entry{Format: Format, Path: path, Prefix: prefix, Maker: maker, VMType: vmType, Addons: map[string]Addon{}, Description: spec.Cluster{
		Name: cluster.Name, K3s: spec.K3s{Version: cluster.K3s.Version}, Network: cluster.Network, SSH: cluster.SSH,
		Controllers: forCommand(cluster.Controllers), Workers: map[string]spec.Pool{}, Operations: cluster.Operations, Adopted: cluster.Adopted,
	}}
	entry.Description.SSH.PublicKeys, entry.Description.Network.Cilium = nil, nil
	if cluster.ProxmoxVolumes != nil {
		volumes := *cluster.ProxmoxVolumes
		volumes.Values, entry.Description.ProxmoxVolumes = "", &volumes
	}
	for name, pool := range cluster.Workers {
		entry.Description.Workers[name] = forCommand(pool)
	}
	for file, manifest := range addons.Manifests(cluster) {
		addon := Addon{Version: addons.ChartVersion(cluster, file)}
		if !tf.HasToken(manifest) {
			addon.SHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(manifest)))
		}
		entry.Addons[file] = addon
	}
	for file := range addons.Secrets(cluster, func(string) tf.Expr { return "" }) {
		entry.Addons[file] = Addon{}
	}
	return entry
}

// forCommand leaves out the settings and the os.
func forCommand(pool spec.Pool) spec.Pool {
	// A size that is written out as its default must give the same stack as none.
	bare, _ := spec.Resolve(spec.Cluster{Controllers: spec.Pool{Count: 1}})
	usual := bare.Nodes[0]
	pool.Cores, pool.MemoryMiB, pool.DiskGiB = cmp.Or(pool.Cores, usual.Cores), cmp.Or(pool.MemoryMiB, usual.MemoryMiB), cmp.Or(pool.DiskGiB, usual.DiskGiB)
	pool.Settings, pool.OS, pool.Nodes = nil, spec.OS{}, maps.Clone(pool.Nodes)
	for name, override := range pool.Nodes {
		override.Settings, override.OS = nil, spec.OS{}
		pool.Nodes[name] = override
	}
	return pool
}

// Fields gives the entry by its YAML keys.
func (e Entry) Fields() map[string]any {
	fields := Fields(e)
	description := below(fields, "description")
	keepEmptyLists(below(description, "controllers"), e.Description.Controllers)
	for name, pool := range e.Description.Workers {
		keepEmptyLists(below(below(description, "workers"), name), pool)
	}
	return fields
}

func below(fields map[string]any, key string) map[string]any {
	child, _ := fields[key].(map[string]any)
	return child
}

// keepEmptyLists puts back what the encoder omits: an override's empty list replaces its pool's.
func keepEmptyLists(fields map[string]any, pool spec.Pool) {
	for name, o := range pool.Nodes {
		own := below(below(fields, "nodes"), name)
		for key, isSet := range map[string]bool{"dataDisks": o.DataDisks != nil, "pciDevices": o.PCIDevices != nil, "tags": o.Tags != nil, "taints": o.Taints != nil} {
			if isSet && own[key] == nil {
				own[key] = []string{}
			}
		}
	}
}

// Path is where in a stack's JSON a cluster has a section. Two clusters of one stack differ in their prefixes.
func Path(prefix, cluster, section string) []string {
	return []string{"//", "cdk3s", prefix + cluster, section}
}

// Fields gives a section by its YAML keys. CDKTF turns a token in it into a template.
func Fields[Section any](section Section) (fields map[string]any) {
	var node yaml.Node
	err := node.Encode(section)
	if err == nil {
		err = node.Decode(&fields)
	}
	if err != nil {
		panic(err) // The types are this module's own.
	}
	return fields
}

// SkipVariable is how the command has any program's synth skip the nodes that
// are off on purpose, or whose host is down. It lists them as cluster/node.
const SkipVariable = "CDK3S_SKIP"

// WithSkips adds those of a cluster's nodes to its operations.skip.
func WithSkips(cluster spec.Cluster) spec.Cluster {
	for _, entry := range strings.Fields(os.Getenv(SkipVariable)) {
		if node, isOwn := strings.CutPrefix(entry, cluster.Name+"/"); isOwn && !slices.Contains(cluster.Operations.Skip, node) {
			cluster.Operations.Skip = slices.Concat(cluster.Operations.Skip, []string{node})
		}
	}
	return cluster
}
