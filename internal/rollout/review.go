package rollout

import "github.com/cdk3s/cdk3s/internal/tf"

// review refuses, at plan time, what only the resources after the VMs can show.
func (r *Rollout) review() tf.Data {
	var conditions []tf.Condition
	if r.Adopted == nil {
		conditions = append(conditions, r.madeWithCondition())
	}
	if onProxmox(r) {
		conditions = append(conditions, r.diskConditions()...)
	}
	return tf.Data{Lifecycle: tf.Lifecycle{Preconditions: conditions}}
}
