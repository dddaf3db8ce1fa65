package rollout

import (
	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
)

// Checked is a maker together with the outcome of k3scluster.Check. The
// construct then takes that outcome, so that a description is resolved, and its
// files are read, once.
type Checked struct {
	machine.Maker
	Resolved spec.Resolved
	Problems spec.Problems
}
