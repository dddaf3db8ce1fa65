// Variables is a program whose endpoint, API token and storage are Terraform variables.
package main

import (
	"log"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/generated/bpg/provider"
)

func main() {
	app := cdktf.NewApp(nil)
	stack := cdktf.NewTerraformStack(app, new("site"))
	variable := func(name string, sensitive bool) *string {
		return cdktf.NewTerraformVariable(stack, &name,
			&cdktf.TerraformVariableConfig{Type: new("string"), Sensitive: &sensitive}).StringValue()
	}
	own := provider.NewProxmoxProvider(stack, new("proxmox"),
		&provider.ProxmoxProviderConfig{Endpoint: variable("endpoint", false), ApiToken: variable("token", true)})
	machines := proxmox.BPG(proxmox.Config{
		Provider: own, Hosts: []string{"pve"}, Template: 9000, Storage: *variable("storage", false),
	})
	// In a fixed order, since a saved plan fits only the very same stack.
	for _, cluster := range []struct{ prefix, address string }{{"", "192.0.2.11"}, {"edge", "192.0.2.21"}} {
		prefix, address := cluster.prefix, cluster.address
		_, err := k3scluster.NewK3sCluster(stack, "cluster"+prefix,
			k3scluster.Config{Machines: machines, Prefix: prefix, Cluster: spec.Cluster{
				Name: "k3s" + prefix, K3s: spec.K3s{Version: "v1.36.4+k3s1"},
				Network:     spec.Network{Subnet: "192.0.2.0/24", Gateway: "192.0.2.1"},
				Controllers: spec.Pool{Count: 1, FirstAddress: address},
			}})
		if err != nil {
			log.Fatal(err)
		}
	}
	app.Synth()
	jsii.Close()
}
