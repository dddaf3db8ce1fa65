//go:build ignore

// Stock uses a cluster beside bindings that `cdktf get` writes. Those are not
// committed, hence the build constraint. Run `cdktf get`, then `go run main.go`.
package main

import (
	"log"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/examples/stock/generated/hashicorp/random/pet"
	"github.com/cdk3s/cdk3s/examples/stock/generated/hashicorp/random/provider"
)

func main() {
	app := cdktf.NewApp(nil)
	stack := cdktf.NewTerraformStack(app, new("k3s"))
	cdktf.NewLocalBackend(stack, &cdktf.LocalBackendConfig{Path: new("../../../terraform.k3s.tfstate")})

	// Providers come first: the cluster uses those of the stack, and adds the rest.
	provider.NewRandomProvider(stack, new("random"), nil)
	batch := pet.NewPet(stack, new("batch"), nil)

	cluster, err := k3scluster.NewK3sCluster(stack, "cluster", k3scluster.Config{
		Machines: proxmox.BPG(proxmox.Config{Hosts: []string{"pve"}, Template: 9000}),
		Cluster: spec.Cluster{
			Name:    "k3s",
			K3s:     spec.K3s{Version: "v1.36.4+k3s1"},
			Network: spec.Network{Subnet: "192.168.122.0/24", Gateway: "192.168.122.1"},
			Controllers: spec.Pool{
				Count: 1, FirstAddress: "192.168.122.50",
				// A token in free text stays a reference.
				Labels: map[string]string{"batch": *batch.Id()},
			},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	pet.NewPet(stack, new("release"), &pet.PetConfig{
		DependsOn: &[]cdktf.ITerraformDependable{cluster},
		Keepers:   &map[string]*string{"endpoint": cluster.Endpoint()},
	})
	app.Synth()
	jsii.Close()
}
