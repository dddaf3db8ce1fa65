// Prefixed is a program that gives the cluster in cluster.yaml a Prefix, and keeps its state.
package main

import (
	"log"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/stacks"
)

func main() {
	file, problems := stacks.Load("cluster.yaml")
	if err := problems.Err(); err != nil {
		log.Fatal(err)
	}
	description := file.Description
	machines := proxmox.Telmate(description.Proxmox.Config)
	if description.Proxmox.Provider == "bpg" {
		machines = proxmox.BPG(description.Proxmox.Config)
	}
	app := cdktf.NewApp(nil)
	stack := cdktf.NewTerraformStack(app, &description.Name)
	cdktf.NewLocalBackend(stack,
		&cdktf.LocalBackendConfig{Path: new("../../../terraform." + description.Name + ".tfstate")})
	config := k3scluster.Config{Machines: machines, Prefix: "edge", Cluster: description.Cluster}
	if _, err := k3scluster.NewK3sCluster(stack, "cluster", config); err != nil {
		log.Fatal(err)
	}
	app.Synth()
	jsii.Close()
}
