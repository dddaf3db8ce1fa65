package rollout

import "github.com/cdk3s/cdk3s/internal/tf"

// diskSizes stops an apply that would shrink or drop a disk. It comes before the
// VMs, so it is replaced, and holds the new sizes, before any of them changes.
// Its destroy provisioner sees the old sizes in self and the new as a literal.
func (r *Rollout) diskSizes() tf.Data {
	sizes := make(tf.Map[tf.List[tf.Number]], len(r.Nodes))
	literal := make([]tf.Expr, len(r.Nodes))
	for i, node := range r.Nodes {
		sizes[node.Name] = tf.List[tf.Number]{tf.Number(node.DiskGiB)}
		for _, disk := range node.DataDisks {
			sizes[node.Name] = append(sizes[node.Name], tf.Number(disk.SizeGiB))
		}
		literal[i] = tf.Exprf("%s = %s", tf.Text(node.Name), tf.Tuple(sizes[node.Name]))
	}
	const refusal = `${node}: a disk cannot shrink or be removed, and this VM has ${join(" + ", old)} GiB. Nothing was changed on it. ` +
		`Set diskGiB and dataDisks back. For smaller disks, omit the node, apply, and bring it back.`
	// Terraform has no function that raises an error, but tonumber quotes what
	// it cannot convert. That error stops the apply even with on_failure, which
	// in turn lets the provisioner do without a connection.
	check := tf.Exprf(`join("", flatten([for new in [{%s}] : [for node, old in self.triggers_replace : tonumber("`+refusal+`") `+
		`if can(new[node]) && anytrue([for disk, size in old : try(new[node][disk], 0) < size])]]))`, tf.Commas(literal))
	return tf.Data{
		Triggers:     sizes,
		Provisioners: tf.OnDestroy(tf.Provisioner{Exec: &tf.Action{Inline: []tf.String{tf.Templatef("true%s", check)}}}.MayFail()),
	}
}
