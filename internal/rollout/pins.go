package rollout

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/cdk3s/cdk3s/internal/node/k3sflags"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// pins refuses, at plan time, a change to what a cluster is born with. Synth
// cannot see the previous description, so the state remembers it.
func (r *Rollout) pins() tf.Data {
	pins := []struct{ field, value string }{
		{"name", r.Name},
		{"provider", r.maker.Name()},
		{"adopted", strconv.FormatBool(r.Adopted != nil)},
		{"network.subnet", r.Network.Subnet},
		{"network.gateway", r.Network.Gateway},
		{"ssh.user", r.SSH.User},
		{"k3s.clusterCIDR", r.K3s.ClusterCIDR},
		{"k3s.serviceCIDR", r.K3s.ServiceCIDR},
		{"k3s.secretsEncryption", strconv.FormatBool(*r.K3s.SecretsEncryption)},
		{"k3s.settings.cluster-dns", cmp.Or(strings.Join(r.K3s.Settings["cluster-dns"], ","), "unset")},
		{"k3s.settings.cluster-domain", k3sflags.ClusterDomain(r.K3s.Settings)},
		{"k3s.settings.flannel-backend", k3sflags.FlannelBackend(r.K3s.Settings)},
	}
	pinned := tf.Map[tf.Text]{}
	lifecycle := keepInput()
	for _, pin := range pins {
		field := tf.Text(pin.field)
		pinned[pin.field] = tf.Text(pin.value)
		lifecycle.Postconditions = append(lifecycle.Postconditions, tf.Pin{
			What: field, Was: tf.Exprf("self.input[%s]", field), Now: r.Exprf("local.@pins[%s]", field),
			Remedy: ": the cluster was built on it. Set it back. To have the new value, build a second cluster and move over, or destroy this one first.",
		}.Postcondition())
	}
	r.local("pins", pinned)
	lifecycle.Preconditions = r.keyFileConditions()
	return tf.Data{Input: r.Exprf("local.@pins"), Lifecycle: lifecycle}
}
