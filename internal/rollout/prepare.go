package rollout

import (
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// prepare does all that is short of starting k3s, on all controllers side by side.
func (r *Rollout) prepare() tf.Data {
	live, own := r.Live(node.Controller), r.eachAddress()
	var steps []tf.Provisioner
	if len(live) > 1 {
		other := tf.Exprf("[for address in %s : address if address != %s][0]", tf.Tuple(tf.Texts(node.Addresses(live[:2]))), own)
		steps = append(steps, briefly(r.run(scripts.Watch, other, eachNode)))
	}
	return tf.Data{
		ForEach: tf.Set(node.Names(live)...), Triggers: r.Triggers(node.Controller),
		Provisioners: append(steps, r.upload(own, r.Upload(node.Controller)), r.run(scripts.Prepare, own, eachNode)),
	}
}

func prepareMark(prepare tf.Address) (string, tf.Expr) {
	return "prepared", tf.Exprf("{for name, prepared in %s : name => prepared.id}", prepare)
}
