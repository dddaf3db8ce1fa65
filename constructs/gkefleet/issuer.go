package gkefleet

import (
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/k3sflags"
)

// identityOf lists the issuers that the controllers write into their tokens,
// and reports whether one signs with a key of the user's.
func identityOf(cluster spec.Resolved) (issuers []string, ownKey bool) {
	for _, node := range cluster.Nodes {
		if !node.IsController() {
			continue
		}
		issuer := "https://kubernetes.default.svc." + k3sflags.ClusterDomain(node.Settings)
		// The first issuer signs. name= replaces k3s's own the first time and
		// appends later, name+= appends, and name-= prepends.
		isDefault := true
		for _, argument := range node.Settings["kube-apiserver-arg"] {
			name, value, _ := strings.Cut(strings.TrimLeft(argument, "-"), "=")
			if name == "service-account-issuer-" || name == "service-account-issuer" && isDefault {
				issuer = value
			}
			isDefault = isDefault && !strings.HasPrefix(name, "service-account-issuer")
			ownKey = ownKey || strings.HasPrefix(name, "service-account-signing-")
		}
		if !slices.Contains(issuers, issuer) {
			issuers = append(issuers, issuer)
		}
	}
	return issuers, ownKey
}
