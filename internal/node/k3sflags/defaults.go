package k3sflags

import (
	"cmp"
	"strings"
)

// What k3s uses where no flag says otherwise.
const (
	DefaultClusterCIDR    = "10.42.0.0/16"
	DefaultServiceCIDR    = "10.43.0.0/16"
	DefaultClusterDomain  = "cluster.local"
	DefaultFlannelBackend = "vxlan"
)

// ClusterDomain returns the domain that k3s runs with under these settings.
func ClusterDomain(settings map[string][]string) string {
	return cmp.Or(strings.Join(settings["cluster-domain"], ""), DefaultClusterDomain)
}

// FlannelBackend returns the backend that k3s runs with under these settings.
func FlannelBackend(settings map[string][]string) string {
	return cmp.Or(strings.Join(settings["flannel-backend"], ""), DefaultFlannelBackend)
}
