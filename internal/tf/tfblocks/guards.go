package tfblocks

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/internal/tf"
)

// Guard is what keeps a resource safe.
type Guard struct {
	Lifecycle tf.Lifecycle `json:"lifecycle,omitzero"`
	DependsOn []tf.Address `json:"depends_on,omitempty"`
	// Provisioners run on destroy, and need Resource.
	Provisioners []tf.Provisioner        `json:"provisioner,omitempty"`
	Resource     cdktf.TerraformResource `json:"-"`
	Dynamic      map[string]Late         `json:"dynamic,omitempty"`
	// IgnoredUnlessSet has arguments that keep what a person has set outside
	// Terraform, unless the program sets them by the time of synth. It needs Resource.
	IgnoredUnlessSet map[string]func() bool `json:"-"`
}

// MarshalJSON leaves the provisioners out if the user has given the resource a
// connection. Beside them, Terraform would let it refer to nothing but self.
func (g Guard) MarshalJSON() ([]byte, error) {
	if g.Provisioners != nil && (g.Resource.Connection() != nil || Override(g.Resource, "connection") != nil) {
		g.Provisioners = nil
	}
	if ignored := &g.Lifecycle.IgnoreChanges; g.IgnoredUnlessSet != nil && !ignored.All {
		ignored.Arguments = slices.Concat(ignored.Arguments, g.unset())
	}
	type fields Guard
	return json.Marshal(fields(g))
}

func (g Guard) unset() []string {
	overrides, _ := g.Resource.RawOverrides().(map[string]any)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.IgnoredUnlessSet)), func(argument string) bool {
		return g.IgnoredUnlessSet[argument]() || overrides[argument] != nil
	})
}

// Override gives what the user has put over one of an element's arguments, or nil.
func Override(element cdktf.TerraformElement, argument string) any {
	overrides, _ := element.RawOverrides().(map[string]any)
	return overrides[argument]
}

// Late gives a dynamic block at synth, after the user's last edit of the resource.
type Late func() tf.Dynamic

// MarshalJSON writes the block.
func (l Late) MarshalJSON() ([]byte, error) { return json.Marshal(l()) }

// AddGuards puts guards beside resources that the scope has already. There, a
// lifecycle or depends_on that a user sets is merged with them, and loses where
// the two cannot be merged.
func AddGuards(scope constructs.Construct, id string, guards map[tf.Address]Guard) {
	b := New(scope, id)
	b.merges = true
	for address, guard := range guards {
		kind, name, _ := strings.Cut(string(address), ".")
		b.at("resource", kind)[name] = guard
	}
}
