package k3scluster

import (
	"fmt"

	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
)

// addMachines orders the VMs, which must wait for the guards.
func (g *graph) addMachines(maker machine.Maker, guards ...cdktf.TerraformResource) error {
	g.local("public_keys", g.publicKeys())
	group, err := maker.Make(g.scope, machine.Order{
		Resolved:   spec.Resolved{Cluster: g.Cluster, Nodes: g.nodes},
		Prefix:     g.prefix,
		PublicKeys: g.expr("local.@public_keys"),
		After:      guards,
	})
	if err != nil {
		return err
	}
	if len(group.Machines) != len(g.nodes) {
		return fmt.Errorf("%s made %d machines for %d nodes", maker.Name(), len(group.Machines), len(g.nodes))
	}
	g.group = group
	identities := make(map[string]string, len(group.Machines))
	for _, vm := range group.Machines {
		identities[vm.Name] = "${" + vm.Identity + "}"
		g.blocks.Move(vm.AdoptedFrom, vm.ResourceAddress)
	}
	g.local("machines", identities)
	return nil
}
