package spec_test

import (
	"fmt"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

func ExampleProblems() {
	_, problems := spec.Resolve(spec.Cluster{
		Name:        "prod",
		Network:     spec.Network{Subnet: "192.0.2.0/24", Gateway: "192.0.2.1"},
		Controllers: spec.Pool{Count: 2, FirstAddress: "192.0.2.11"},
	})
	for _, problem := range problems {
		fmt.Printf("%s (warning: %t)\n", problem.Field, problem.Warning)
	}
	// Output:
	// k3s.version (warning: false)
	// controllers.count (warning: true)
}
