package spec

// MaxNodes is the largest cluster that Resolve accepts.
const MaxNodes = 1000

// Resolve fills in the defaults, lists the nodes, and finds all that is wrong
// with the description. It leaves its argument unchanged. The result can be
// read whatever the problems, but may then lack nodes or their addresses.
func Resolve(cluster Cluster) (Resolved, Problems) {
	var problems Problems
	cluster = withDefaults(cluster)
	cluster.Addons = readAddons(&problems, cluster.Addons)
	resolved := Resolved{Cluster: cluster, Nodes: listNodes(&problems, cluster)}
	return resolved, problems
}
