package rollout

import (
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// prepare does all that is short of starting k3s, on all controllers side by side.
func (r *Rollout) prepare() tf.Data {
	live, own := r.Live(node.Controller), r.eachHost()
	var steps []tf.Provisioner
	if len(live) > 1 {
		other := tf.Exprf("each.key == %s ? %s : %[1]s", tf.Text(live[0].Name), tf.Text(live[1].Name))
		steps = append(steps,
			optional(r.run(scripts.Watch,
				host{address: r.Exprf("local.@nodes[%s].address", other), key: r.hostKey(other)}, eachNode)))
	}
	r.local("again",
		node.Values{"prepare-again": r.prepareAgain(), "bootstrap-again": again(r.address(contract.Bootstrap))})
	return tf.Data{
		ForEach: tf.Set(node.Names(live)...), Triggers: r.Triggers(node.Controller),
		Provisioners: append(steps, r.upload(own, r.Upload(node.Controller)),
			r.run(scripts.Prepare, own, eachNode, r.withDiskReport(ownAttempt))),
	}
}

func (r *Rollout) prepareAgain() tf.Text {
	var instances []tf.Address
	for _, controller := range r.Live(node.Controller) {
		instances = append(instances, r.instance(contract.Prepare, controller.Name))
	}
	return again(instances...)
}

func prepareTrigger(prepare tf.Address) (string, tf.Expr) { return "prepared", idsOf(prepare) }

func idsOf(phase tf.Address) tf.Expr {
	return tf.Exprf("{for name, instance in %s : name => instance.id}", phase)
}
