package binding

import (
	"reflect"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/aws/jsii-runtime-go/runtime"
	"github.com/hashicorp/terraform-cdk-go/cdktf"
	assembly "github.com/hashicorp/terraform-cdk-go/cdktf/jsii"

	"github.com/cdk3s/cdk3s/internal/tf/skim"
)

// synthesizer is the part of a generated struct that CDKTF calls.
type synthesizer interface {
	SynthesizeAttributes() *map[string]any
	SynthesizeHclAttributes() *map[string]any
}

// callbacks receives CDKTF's calls on behalf of a generated struct.
type callbacks struct{ self synthesizer }

func (c *callbacks) SynthesizeAttributes() *map[string]any {
	if skim.Active() {
		return &map[string]any{}
	}
	return c.self.SynthesizeAttributes()
}

func (c *callbacks) SynthesizeHclAttributes() *map[string]any {
	return c.self.SynthesizeHclAttributes()
}

// face is a class that exists in Go only. jsii's proxy for it is the struct being created.
type face interface{ Fqn() *string }

var beingCreated face

func init() {
	runtime.RegisterClass("cdk3s.binding.Face", reflect.TypeFor[face](), nil, func() any { return beingCreated })
}

// create does what cdktf.NewTerraformResource_Override does, in half the time.
//
// jsii inspects every method of each struct that it creates, and a VM has over 400.
// So it creates callbacks, which has two, and then learns that self is another proxy
// for the same object. Self is still what an aspect or a walk of the tree receives.
func create(class runtime.FQN, self interface {
	synthesizer
	face
}, scope constructs.Construct, id *string, config *cdktf.TerraformResourceConfig) {
	assembly.Initialize()
	receiver := &callbacks{self}
	runtime.Create(class, []any{scope, id, config}, receiver)
	embedded := reflect.ValueOf(self).Elem().Field(0)
	runtime.InitJsiiProxy(embedded.Addr().Interface())
	beingCreated = self
	jsii.UnsafeCast(receiver, new(face))
}
