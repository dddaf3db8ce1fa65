package k3scluster

import (
	"encoding/json"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"
)

// blocks holds the Terraform that no construct refers to: locals, most steps,
// the nodes' outputs and moves. As one element it costs one call to Node, where
// a construct for each would cost hundreds. CDKTF's own moved block would also
// need a program named terraform at synth.
type blocks struct {
	cdktf.TerraformElement
	root map[string]any
}

func newBlocks(scope constructs.Construct) *blocks {
	b := &blocks{root: map[string]any{}}
	cdktf.NewTerraformElement_Override(b, scope, new("blocks"), nil)
	return b
}

// ToTerraform is called by CDKTF.
func (b *blocks) ToTerraform() any { return plain(b.root) }

// put stores a value at a path of keys. The strings in it are templates.
func (b *blocks) put(value any, path ...string) {
	parent := b.root
	for _, key := range path[:len(path)-1] {
		child, ok := parent[key].(map[string]any)
		if !ok {
			child = map[string]any{}
			parent[key] = child
		}
		parent = child
	}
	parent[path[len(path)-1]] = value
}

func (b *blocks) move(from, to string) {
	if from != "" && from != to {
		moves, _ := b.root["moved"].([]values)
		b.root["moved"] = append(moves, values{"from": from, "to": to})
	}
}

// plain turns a value into the maps and slices that jsii can send.
func plain(value any) (decoded any) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		panic(err) // The types are this package's own.
	}
	return decoded
}
