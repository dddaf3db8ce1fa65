package tfblocks

import (
	"fmt"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"
)

// SealedKey is true in the context of the command's app. Nothing but this module
// adds to that app, and the command checks the state itself.
const SealedKey = "cdk3s:sealed"

// IsSealed reports whether the stack is in the command's app.
func IsSealed(stack cdktf.TerraformStack) bool {
	return stack.Node().TryGetContext(new(SealedKey)) == true
}

// shared is what all of this module's constructs in one stack ask of it. Users
// add theirs before or after, so it is settled at synth.
type shared struct {
	constructs.Construct
	stack  cdktf.TerraformStack
	sealed bool
	// minor is the oldest Terraform 1.x that will do.
	minor int
	// owners are the constructs whose names no other may take.
	owners []constructs.Construct
}

func sharedOf(scope constructs.Construct) *shared {
	const id = "cdk3s:stack"
	stack := cdktf.TerraformStack_Of(scope)
	if s, ok := stack.Node().TryFindChild(new(id)).(*shared); ok {
		return s
	}
	s := &shared{stack: stack, sealed: IsSealed(stack)}
	constructs.NewConstruct_Override(s, stack, new(id))
	cdktf.Aspects_Of(s).Add(s)
	if !s.sealed {
		s.Node().AddValidation(s)
	}
	return s
}

// Warn puts warnings where cdktf synth shows them.
func Warn[W fmt.Stringer](construct constructs.Construct, warnings []W) {
	for _, warning := range warnings {
		cdktf.Annotations_Of(construct).AddWarning(new(strings.TrimPrefix(warning.String(), "warning: ")))
	}
}
