package rollout

import (
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
)

// guardsOnlyController is false with several controllers: a dead one must be
// able to go, and in a destroy no other is sure to answer for it.
func guardsOnlyController(r *Rollout) bool {
	return onProxmox(r) && len(r.With(node.Controller)) == 1 && !r.Operations.Abandon && len(r.loginTokens()) == 0
}

// guardOnlyController lets the VM itself refuse to go, since -target passes over every other resource.
func (r *Rollout) guardOnlyController() {
	controller := r.With(node.Controller)[0]
	asks := r.askRelease(tf.Exprf("try(%s, %s)", r.Proxmox.Address, tf.Text(controller.Address)))
	for _, vm := range r.Machines {
		if vm.Name == controller.Name {
			tfblocks.AddGuards(r.scope, "release", map[tf.Address]tfblocks.Guard{tf.Address(vm.ResourceAddress): {Resource: vm.Resource, Provisioners: asks}})
		}
	}
}

// release asks the same just before. A VM that has never answered has no
// teardown, and the time-out of its own guard names no way out.
func (r *Rollout) release() tf.Data {
	controller := r.With(node.Controller)[0]
	return tf.Data{
		ForEach:      tf.Set(teardownKey),
		Input:        tf.Object{"address": tf.Text(controller.Address), "machine": r.Exprf("local.@machines[%s]", tf.Text(controller.Name))},
		Provisioners: r.askRelease("self.input.address"),
	}
}

// askRelease sends nothing but the question, since a VM has nowhere to keep its host key.
func (r *Rollout) askRelease(address tf.Expr) []tf.Provisioner {
	values := tf.Exprf("{hostname = %s}", tf.Text(r.With(node.Controller)[0].Hostname))
	return tf.OnDestroy(r.runAlone(scripts.Release, host{address: address}, values))
}
