package openstack

import (
	"fmt"

	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfarg"
)

// An ignored argument has the state's value at plan time. So a postcondition
// can refuse an edit before anything is touched, while -replace still works.

// dataDisksKey is the server's metadata entry with its number of data disks.
const dataDisksKey = "cdk3s-data-disks"

// pin refuses a plan in which the condition does not hold.
func pin(condition, format string, args ...any) *cdktf.Postcondition {
	return &cdktf.Postcondition{Condition: ref(condition), ErrorMessage: new(fmt.Sprintf(format, args...))}
}

func (b *builder) rebuild(node spec.Node) string {
	return "rebuild the node with: terraform apply -replace=" + b.serverOf(node)
}

// addressPin is on both the server and its port, since neither may take a new
// address without the other.
func (b *builder) addressPin(node spec.Node, current string) *cdktf.Postcondition {
	return pin(fmt.Sprintf("try(%s, %q) == %[2]q", current, node.Address),
		`The address of %s cannot change from ${try(%s, "")} to %s. Undo the edit, or %s -replace=%s`,
		node.Name, current, node.Address, b.rebuild(node), b.portOf(node))
}

func (b *builder) portLifecycle(node spec.Node) *cdktf.TerraformResourceLifecycle {
	return &cdktf.TerraformResourceLifecycle{
		IgnoreChanges: []string{"network_id", "fixed_ip"},
		Postcondition: &[]*cdktf.Postcondition{
			b.addressPin(node, "self.fixed_ip[0].ip_address"),
			pin("self.network_id == "+b.network, "openstack.network cannot change: %s is on the network ${self.network_id}. Set it back.", node.Name),
		},
	}
}

func (b *builder) serverLifecycle(node spec.Node) *cdktf.TerraformResourceLifecycle {
	pins := []*cdktf.Postcondition{
		b.addressPin(node, "self.network[0].fixed_ip_v4"),
		pin(fmt.Sprintf("self.name == %q", node.Hostname),
			"The hostname of %s cannot change from ${self.name} to %s. Undo the edit, or %s", node.Name, node.Hostname, b.rebuild(node)),
		// A flavor that the cloud has deleted reads as "".
		pin(fmt.Sprintf(`contains(["", %s], self.flavor_name)`, tfarg.Operand(node.Flavor)),
			"The flavor of %s cannot change from ${self.flavor_name} to %s, since a resize stops the server. Undo the edit; "+
				"or drain the node, resize it with openstack server resize, confirm, and apply again; or %s",
			node.Name, tf.Escape(node.Flavor), b.rebuild(node)),
		pin(fmt.Sprintf("(length(self.block_device) > 0) == %t", *b.config.BootVolume),
			"openstack.bootVolume cannot change: %s was built on it. Set it back.", node.Name),
		// The cluster's own guard would come after the volume's deletion. Until
		// the apply, all_metadata holds what the last apply has set.
		pin(fmt.Sprintf("try(tonumber(self.all_metadata[%q]), 0) <= %d", dataDisksKey, len(node.DataDisks)),
			"A data disk of %s cannot be removed: its volume would be deleted. Set dataDisks back. For fewer disks, omit the node, apply, and bring it back.", node.Name),
	}
	if *b.config.BootVolume {
		const size, kind = "self.block_device[0].volume_size", `try(coalesce(self.block_device[0].volume_type), "")`
		pins = append(pins,
			pin(fmt.Sprintf("try(%s, %d) == %[2]d", size, node.DiskGiB),
				`The boot volume of %s cannot change from ${try(%s, "")} to %d GiB. Undo the edit or, for a larger one, %s`, node.Name, size, node.DiskGiB, b.rebuild(node)),
			pin(kind+" == "+tfarg.Operand(node.Storage),
				`The boot volume of %s cannot change from the type "${%s}" to "%s". Undo the edit, or %s`, node.Name, kind, tf.Escape(node.Storage), b.rebuild(node)))
	}
	if b.isSkipped(node) {
		return &cdktf.TerraformResourceLifecycle{IgnoreChanges: "all", Postcondition: &pins}
	}
	return &cdktf.TerraformResourceLifecycle{Postcondition: &pins, IgnoreChanges: []string{
		"name", "flavor_name", "flavor_id", "image_id", "block_device", "network",
		"availability_zone", "scheduler_hints", "key_pair", "user_data", "config_drive",
	}}
}

func (b *builder) volumeLifecycle(node spec.Node, index int) *cdktf.TerraformResourceLifecycle {
	lifecycle := &cdktf.TerraformResourceLifecycle{IgnoreChanges: []string{"availability_zone", "volume_type"}}
	if b.isSkipped(node) {
		lifecycle.IgnoreChanges = "all"
	}
	if kind := node.DataDisks[index].Storage; kind != "" {
		lifecycle.Postcondition = &[]*cdktf.Postcondition{pin("self.volume_type == "+tfarg.Operand(kind),
			"Data disk %d of %s cannot change from the type ${self.volume_type} to %s. Undo the edit, or first retype it with: openstack volume set --type TYPE ${self.id}",
			index+1, node.Name, tf.Escape(kind))}
	}
	return lifecycle
}

func (b *builder) serverGroupLifecycle() *cdktf.TerraformResourceLifecycle {
	return &cdktf.TerraformResourceLifecycle{
		IgnoreChanges: []string{"name", "policies"},
		Postcondition: &[]*cdktf.Postcondition{pin(fmt.Sprintf("self.policies[0] == %q", b.config.ControllerPolicy),
			"openstack.controllerPolicy cannot change from ${self.policies[0]} to %s: Nova moves no server to another group. Set it back.", b.config.ControllerPolicy)},
	}
}
