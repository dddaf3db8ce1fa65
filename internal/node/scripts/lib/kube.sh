# shellcheck shell=sh disable=SC2034
# Reading the cluster: as its admin on a controller, as the kubelet on a worker.
. base.sh

KUBECONFIG=$etc/k3s.yaml
[ "$(value runs-on)" != worker ] || KUBECONFIG=$data/agent/kubelet.kubeconfig
export KUBECONFIG

kube() { k3s kubectl --request-timeout=10s "$@"; }

# The API drops out for a moment whenever etcd elects a leader.
insist() {
	within 60 kube "$@" >/dev/null 2>&1 || kube "$@" >/dev/null ||
		fail "kubectl $1 failed on $here"
}

# read_node NAME sets the node_* variables. All are empty if there is no such Node.
read_node() {
	ours='.metadata.annotations.cdk3s\.io'
	fields=$(kube get node "$1" --ignore-not-found -o "jsonpath={.metadata.name}|\
{.status.conditions[?(@.type==\"Ready\")].status}|{.status.conditions[?(@.type==\"EtcdIsVoter\")].status}|\
{.status.nodeInfo.kubeletVersion}|{.spec.unschedulable}|{$ours/machine}|{$ours/revision}|{$ours/attempt}|\
{$ours/cordoned}|{$ours/leaving}|{$ours/labels}|{$ours/taints}|{.metadata.annotations.etcd\.k3s\.cattle\.io/removed-node-name}|\
{range .spec.taints[*]}{.key}:{.effect} {end}" 2>/dev/null) ||
		return 1
	IFS='|' read -r node_name node_ready node_voter node_version node_unschedulable node_machine node_revision \
		node_attempt node_cordoned node_leaving node_labels node_taints node_removed node_all_taints <<-FIELDS
			$fields
		FIELDS
}

must_read_node() {
	read_node "$1" && return
	within 60 read_node "$1" && read_node "$1" && return
	fail "the Kubernetes API on $here does not answer. If that controller is broken, list it in operations.skip. If etcd has lost its quorum, repair the controllers first. Only to destroy or restore a dead cluster, set operations.abandon: true"
}

# members prints each etcd member's hostname, address, own name and "voter" or
# "learner". Nodes would not do: a member can be without one.
members() {
	has_etcd || return 0
	listed=$(curl -kfs --noproxy '*' -m 5 https://127.0.0.1:6443/db/info) || return 1
	printf '%s\n' "$listed" | tr '{' '\n' | sed -n -e '/"isLearner":true/!s/$/ voter/' -e '/"isLearner":true/s/$/ learner/' \
		-e 's|.*"name":"\(\([^"]*\)-[^-"]*\)".*"peerURLs":\["https://\([^:]*\):.* |\2 \3 \1 |p'
}

# has_quorum_without HOSTNAME SIZE succeeds if the other members that are healthy
# are a majority of an etcd whose size differs by SIZE from today's.
has_quorum_without() {
	all=$(members) || return 1
	healthy=0 others=0
	for address in $(printf '%s\n' "$all" | awk -v name="$1" '$4 == "voter" && $1 != name { print $2 }'); do
		others=$((others + 1))
		if k3s kubectl --request-timeout=3s --server "https://$address:6443" get --raw /readyz >/dev/null 2>&1; then
			healthy=$((healthy + 1))
		fi
	done
	# With fewer than three members there is no majority to keep through a restart.
	[ "$healthy" -gt $(((others + 1 + $2) / 2)) ] || { [ "$2" = 0 ] && [ "$healthy" = "$others" ]; }
}

require_restart_is_safe() {
	within "$ready_timeout" has_quorum_without "$hostname" 0 ||
		fail "another controller is down, so a restart would cost etcd its quorum. Repair that one, or rebuild it with terraform apply -replace on its VM"
}
