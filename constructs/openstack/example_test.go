package openstack_test

import (
	"fmt"
	"log"
	"os"

	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/openstack"
	"github.com/cdk3s/cdk3s/constructs/spec"
)

func ExampleServers() {
	app := cdktf.Testing_App(nil)
	defer os.RemoveAll(*app.Outdir())
	cluster, err := k3scluster.NewK3sCluster(cdktf.NewTerraformStack(app, new("cloud")), "cluster", k3scluster.Config{
		Machines: openstack.Servers(openstack.Config{
			Image: "ubuntu-24.04", Flavor: "m1.medium", Network: "private", SSHFrom: []string{"198.51.100.0/24"},
		}),
		Cluster: spec.Cluster{
			Name:        "cloud",
			K3s:         spec.K3s{Version: "v1.36.4+k3s1"},
			Network:     spec.Network{Subnet: "192.0.2.0/24", Gateway: "192.0.2.1"},
			Controllers: spec.Pool{Count: 1, FirstAddress: "192.0.2.11"},
			Workers:     map[string]spec.Pool{"app": {Count: 1, FirstAddress: "192.0.2.21", Flavor: "m1.large"}},
		},
	})
	if err != nil {
		log.Panic(err)
	}
	for _, node := range cluster.Nodes() {
		fmt.Println(node.ResourceAddress, node.Flavor)
	}
	// Output:
	// openstack_compute_instance_v2.controller m1.medium
	// openstack_compute_instance_v2.app1 m1.large
}
