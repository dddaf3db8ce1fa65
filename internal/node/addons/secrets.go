package addons

import (
	"maps"
	"slices"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// Secrets returns the Secrets of a resolved cluster, by their files' base names.
func Secrets(c spec.Cluster) map[string]spec.Secret {
	secrets := map[string]spec.Secret{}
	for name, addon := range c.Addons {
		if addon.Secret != nil {
			secrets[usersStart+name] = *addon.Secret
		}
	}
	return secrets
}

// SecretManifest gives a text that only an apply knows. In base64, no value can break out of it.
func SecretManifest(secret spec.Secret, variable func(name string) tf.Expr) tf.Template {
	lines := []tf.Template{tf.Templatef("apiVersion: v1\nkind: Secret\nmetadata: {name: '%s', namespace: '%s'}\ntype: '%s'\ndata:\n",
		tf.Text(secret.Name), tf.Text(secret.Namespace), tf.Text(secret.Type))}
	for _, key := range slices.Sorted(maps.Keys(secret.Variables)) {
		lines = append(lines, tf.Templatef("  '%s': '%s'\n", tf.Text(key), tf.Exprf("base64encode(%s)", variable(secret.Variables[key]))))
	}
	return tf.Join(lines, "")
}
