package rollout

import (
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// worker installs new workers side by side. Those that must restart take turns
// through the cluster.
//
// A worker's own steps may fail: the last step, on a controller, then ends the
// rollout and says what gets past it, which Terraform's own error would not.
func (r *Rollout) worker() tf.Data {
	controllers := r.Live(node.Controller)
	via, own := r.hostOf(controllers[0]), r.eachHost()
	own.user = r.userOf(eachNode)
	const turn = `{queue = "change", attempt = self.id}`

	var steps []tf.Provisioner
	if len(controllers) > 1 {
		steps = append(steps, optional(r.run(scripts.Watch, r.hostOf(controllers[1]), eachNode)))
	}
	return tf.Data{
		ForEach: tf.Set(node.Names(r.Live(node.Worker))...), Triggers: r.Triggers(node.Worker),
		Provisioners: append(steps,
			r.run(scripts.Admit, via, eachNode, turn),
			r.upload(own, r.Upload(node.Worker)).MayFail(),
			optional(r.run(scripts.Install, own, eachNode, r.withDiskReport(turn),
				r.withUninstall(`{"runs-on" = "worker"}`))),
			r.run(scripts.Confirm, via, eachNode, turn, r.withJoinAgain(tf.Exprf(`{"host-public-key" = %s}`, own.key))),
		),
	}
}

func workerTrigger(worker tf.Address) (string, tf.Expr) { return "workers", idsOf(worker) }
