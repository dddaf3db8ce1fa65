# shellcheck shell=sh disable=SC2034
# Reading the cluster: as its admin on a controller, as the kubelet on a worker.
. base.sh

KUBECONFIG=$etc/k3s.yaml
[ "$(value runs-on)" != worker ] || KUBECONFIG=$data/agent/kubelet.kubeconfig
export KUBECONFIG

kube() { k3s kubectl --request-timeout=10s "$@"; }

# The API drops out for a moment whenever etcd elects a leader.
persist() { within 60 "$@" 2>/dev/null || "$@"; }

insist() {
	persist kube "$@" >/dev/null || fail "kubectl $1 failed on $here"
}

# read_node NAME sets the node_* variables. All are empty if there is no such Node.
read_node() {
	ours='.metadata.annotations.cdk3s\.io'
	fields=$(kube get node "$1" --ignore-not-found -o "jsonpath={.metadata.name}|\
{.status.conditions[?(@.type==\"Ready\")].status}|{.status.conditions[?(@.type==\"EtcdIsVoter\")].status}|\
{.status.nodeInfo.kubeletVersion}|{.spec.unschedulable}|{$ours/machine}|{$ours/revision}|{$ours/attempt}|\
{$ours/cordoned}|{$ours/leaving}|{$ours/labels}|{$ours/taints}|\
{.metadata.annotations.etcd\.k3s\.cattle\.io/removed-node-name}|\
{range .spec.taints[*]}{.key}:{.effect} {end}" 2>/dev/null) ||
		return 1
	IFS='|' read -r node_name node_ready node_voter node_version node_unschedulable node_machine node_revision \
		node_attempt node_cordoned node_leaving node_labels node_taints node_removed node_all_taints <<-FIELDS
			$fields
		FIELDS
}

# annotation NAME prints one of ours on the node's Node.
annotation() {
	kube get node "$hostname" --ignore-not-found -o "jsonpath={.metadata.annotations.cdk3s\.io/$1}" 2>/dev/null
}

must_read_node() {
	read_node "$1" && return
	within 60 read_node "$1" && read_node "$1" && return
	fail "the Kubernetes API on $here does not answer. If that controller is broken, list it in operations.skip." \
		"If etcd has lost its quorum, repair the controllers first." \
		"Only to destroy or restore a dead cluster, set operations.abandon: true"
}

# lacks_charts: with disable-helm-controller, k3s has no such kind.
lacks_charts() {
	definition=$(kube get crd helmcharts.helm.cattle.io --ignore-not-found -o name 2>/dev/null) && [ -z "$definition" ]
}

# lease_time prints when the kubelet last renewed its lease. A Node stays Ready for a while after
# its kubelet has gone, but the renewals stop at once.
lease_time() { kube -n kube-node-lease get lease "$hostname" -o 'jsonpath={.spec.renewTime}' 2>/dev/null | grep .; }
