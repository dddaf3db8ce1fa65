// Dependent adds resources that wait for a cluster and use its credentials: one
// in the cluster's stack, and one in a second stack.
package main

import (
	"log"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
)

func newStack(app cdktf.App, name string) cdktf.TerraformStack {
	stack := cdktf.NewTerraformStack(app, &name)
	cdktf.NewLocalBackend(stack, &cdktf.LocalBackendConfig{Path: new("../../../terraform." + name + ".tfstate")})
	return stack
}

// addNamespace runs kubectl on this machine. The Kubernetes and Helm providers
// take the same tokens: Endpoint, CACertificate, ClientCertificate and ClientKey.
func addNamespace(stack cdktf.TerraformStack, cluster *k3scluster.K3sCluster, name string) {
	cdktf.NewDataResource(stack, &name, &cdktf.DataConfig{
		DependsOn: &[]cdktf.ITerraformDependable{cluster},
		Provisioners: &[]any{&cdktf.LocalExecProvisioner{
			Type:        new("local-exec"),
			Command:     new(`printenv CONFIG | kubectl --kubeconfig /dev/stdin create namespace ` + name),
			Environment: &map[string]*string{"CONFIG": cluster.Kubeconfig()},
		}},
	})
}

func main() {
	app := cdktf.NewApp(nil)
	stack := newStack(app, "k3s")
	cluster, err := k3scluster.NewK3sCluster(stack, "cluster", k3scluster.Config{
		Machines: proxmox.BPG(proxmox.Config{Hosts: []string{"pve"}, Template: 9000}),
		Cluster: spec.Cluster{
			Name:        "k3s",
			K3s:         spec.K3s{Version: "v1.36.4+k3s1"},
			Network:     spec.Network{Subnet: "192.168.122.0/24", Gateway: "192.168.122.1"},
			Controllers: spec.Pool{Count: 1, FirstAddress: "192.168.122.50"},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	addNamespace(stack, cluster, "monitoring")
	// This stack reads the credentials from the other's state, so apply it second.
	addNamespace(newStack(app, "apps"), cluster, "shop")
	app.Synth()
	jsii.Close()
}
