package k3sflags

// The values of network.cni.
const (
	Flannel = "flannel"
	Cilium  = "cilium"
	NoCNI   = "none"
)

// NetworkCharts lists the well-known charts that bring a pod network.
func NetworkCharts() []string {
	return []string{"antrea", "calico", "canal", "cilium", "flannel", "kube-ovn", "kube-router", "tigera-operator"}
}
