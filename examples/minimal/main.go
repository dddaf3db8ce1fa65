// Minimal writes the stack of one controller and two workers.
package main

import (
	"log"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
)

func newStack(app cdktf.App) (cdktf.TerraformStack, error) {
	stack := cdktf.NewTerraformStack(app, new("k3s"))
	// The path starts at cdktf.out/stacks/k3s. CDKTF's default is an absolute one.
	cdktf.NewLocalBackend(stack, &cdktf.LocalBackendConfig{Path: new("../../../terraform.k3s.tfstate")})

	_, err := k3scluster.NewK3sCluster(stack, "cluster", k3scluster.Config{
		Machines: proxmox.Telmate(proxmox.Config{Hosts: []string{"pve"}, Template: 9000}),
		Cluster: spec.Cluster{
			Name:        "k3s",
			K3s:         spec.K3s{Version: "v1.36.4+k3s1"},
			Network:     spec.Network{Subnet: "192.168.122.0/24", Gateway: "192.168.122.1"},
			Controllers: spec.Pool{Count: 1, FirstAddress: "192.168.122.50"},
			Workers:     map[string]spec.Pool{"worker": {Count: 2, FirstAddress: "192.168.122.60"}},
		},
	})
	return stack, err
}

func main() {
	app := cdktf.NewApp(nil)
	if _, err := newStack(app); err != nil {
		log.Fatal(err)
	}
	app.Synth()
	jsii.Close()
}
