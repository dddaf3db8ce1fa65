// Twoclusters writes one stack with two clusters, which share its providers.
package main

import (
	"errors"
	"log"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
)

func main() {
	app := cdktf.NewApp(nil)
	stack := cdktf.NewTerraformStack(app, new("site"))
	cdktf.NewLocalBackend(stack, &cdktf.LocalBackendConfig{Path: new("../../../terraform.site.tfstate")})

	machines := proxmox.BPG(proxmox.Config{Hosts: []string{"pve"}, Template: 9000})
	network := spec.Network{Subnet: "192.168.122.0/24", Gateway: "192.168.122.1"}

	_, prodErr := k3scluster.NewK3sCluster(stack, "prod", k3scluster.Config{
		Machines: machines,
		Cluster: spec.Cluster{
			Name:        "prod",
			K3s:         spec.K3s{Version: "v1.36.4+k3s1"},
			Network:     network,
			Controllers: spec.Pool{Count: 1, FirstAddress: "192.168.122.50"},
			Workers:     map[string]spec.Pool{"worker": {Count: 2, FirstAddress: "192.168.122.60"}},
		},
	})
	_, edgeErr := k3scluster.NewK3sCluster(stack, "edge", k3scluster.Config{
		// Its outputs are edge_kubeconfig, edge_controller_ip and so on.
		Prefix:   "edge",
		Machines: machines,
		Cluster: spec.Cluster{
			Name:        "edge",
			K3s:         spec.K3s{Version: "v1.36.4+k3s1"},
			Network:     network,
			Controllers: spec.Pool{Count: 1, FirstAddress: "192.168.122.100"},
		},
	})
	if err := errors.Join(prodErr, edgeErr); err != nil {
		log.Fatal(err)
	}
	app.Synth()
	jsii.Close()
}
