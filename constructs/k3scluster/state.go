package k3scluster

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

// guardState fails the synth while the stack's local state is damaged. Terraform
// takes a file that a kill has emptied for no state, so no plan can refuse it.
func guardState(cluster constructs.Construct, stack cdktf.TerraformStack) {
	app, inApp := stack.Node().Root().(cdktf.App)
	if inApp && !tfblocks.IsSealed(stack) {
		cluster.Node().AddValidation(&stateGuard{stack: stack, folder: filepath.Join(*app.Outdir(), "stacks", *stack.Node().Id())})
	}
}

type stateGuard struct {
	stack  cdktf.TerraformStack
	folder string
}

// Validate is called by CDKTF, once it has given the stack its default backend.
func (g *stateGuard) Validate() *[]*string {
	for _, construct := range *g.stack.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if backend, isBackend := construct.(cdktf.TerraformBackend); isBackend && g.check(backend) != nil {
			// An override may change the backend. Only the whole stack shows
			// that, and is too slow to render for each synth.
			if err := g.check(g.stack); err != nil {
				return &[]*string{new(err.Error())}
			}
		}
	}
	return &[]*string{}
}

// check passes whatever has no local backend with plain text for its arguments.
func (g *stateGuard) check(element interface{ ToTerraform() any }) error {
	type arguments struct {
		tfstate.Backend
		// jsii leaves its wrapper on the arguments of a backend that is written in Go.
		Wrapped tfstate.Backend `json:"$jsii.map"`
	}
	var rendered struct {
		Terraform struct {
			Backend struct{ Local *arguments }
		}
	}
	text, err := json.Marshal(element.ToTerraform())
	if err != nil || json.Unmarshal(text, &rendered) != nil || rendered.Terraform.Backend.Local == nil {
		return nil
	}
	local := rendered.Terraform.Backend.Local
	return cmp.Or(local.Wrapped, local.Backend).Check(g.folder)
}
