// Typedvm sets what proxmox.Config lacks through the VMs' typed bindings.
package main

import (
	"log"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
)

func main() {
	app := cdktf.NewApp(nil)
	stack := cdktf.NewTerraformStack(app, new("k3s"))
	cdktf.NewLocalBackend(stack, &cdktf.LocalBackendConfig{Path: new("../../../terraform.k3s.tfstate")})

	cluster, err := k3scluster.NewK3sCluster(stack, "cluster", k3scluster.Config{
		Machines: proxmox.BPG(proxmox.Config{Hosts: []string{"pve"}, Template: 9000}),
		Cluster: spec.Cluster{
			Name:        "k3s",
			K3s:         spec.K3s{Version: "v1.36.4+k3s1"},
			Network:     spec.Network{Subnet: "192.168.122.0/24", Gateway: "192.168.122.1"},
			Controllers: spec.Pool{Count: 1, FirstAddress: "192.168.122.50"},
			Workers:     map[string]spec.Pool{"worker": {Count: 2, FirstAddress: "192.168.122.60"}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	for _, node := range cluster.Nodes() {
		vm := proxmox.BPGVM(node)
		if node.IsController() {
			// On a busy host, etcd gets the CPU first.
			vm.Cpu().SetUnits(jsii.Number(400))
			vm.SetDescription(new("Runs etcd: shut down only one controller at a time."))
		}
		cdktf.NewTerraformOutput(stack, new(node.Name+"_vmid"), &cdktf.TerraformOutputConfig{Value: vm.VmId()})
	}
	app.Synth()
	jsii.Close()
}
