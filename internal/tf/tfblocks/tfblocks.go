// Package tfblocks adds Terraform that no construct refers to. As one element
// it costs one call to Node, where a construct for each block costs hundreds.
package tfblocks

import (
	"encoding/json"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"
)

// Blocks is merged into the stack's JSON at synth.
type Blocks struct {
	cdktf.TerraformElement
	root map[string]any
}

// Lifecycle is a resource's lifecycle block.
type Lifecycle struct {
	// IgnoreChanges is a list of arguments, or "all".
	IgnoreChanges  any         `json:"ignore_changes,omitempty"`
	Preconditions  []Condition `json:"precondition,omitempty"`
	Postconditions []Condition `json:"postcondition,omitempty"`
}

// Condition is a check and its message, both templates.
type Condition struct {
	Holds   string `json:"condition"`
	Message string `json:"error_message"`
}

// New adds empty blocks to the scope.
func New(scope constructs.Construct, id string) *Blocks {
	b := &Blocks{root: map[string]any{}}
	cdktf.NewTerraformElement_Override(b, scope, &id, nil)
	return b
}

// ToTerraform is called by CDKTF.
func (b *Blocks) ToTerraform() any { return Plain(b.root) }

// Put stores a value at a path of keys. The strings in it are templates.
func (b *Blocks) Put(value any, path ...string) {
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

// Move adds a moved block, unless there is nothing to move. With CDKTF's own,
// synth would fail wherever there is no program named terraform.
func (b *Blocks) Move(from, to string) {
	if from != "" && from != to {
		moves, _ := b.root["moved"].([]map[string]string)
		b.root["moved"] = append(moves, map[string]string{"from": from, "to": to})
	}
}

// Plain turns a value into the maps and slices that jsii can send.
func Plain(value any) (decoded any) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		panic(err) // The types are this module's own.
	}
	return decoded
}
