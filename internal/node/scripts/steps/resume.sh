# shellcheck shell=sh
# On a controller, after a node's VM was restarted by hand.
. drain.sh

lease() { kube -n kube-node-lease get lease "$hostname" -o 'jsonpath={.spec.renewTime}' 2>/dev/null; }

# A Node stays Ready for a while after its kubelet has gone; its lease does not.
is_back() {
	renewed=$(lease) && [ "$renewed" != "$before" ] && read_node "$hostname" && [ "$node_ready" = True ] &&
		kube get --raw /readyz >/dev/null 2>&1
}

if ! before=$(within "$ready_timeout" lease) || ! within "$ready_timeout" is_back; then
	fail "it did not become Ready within $ready_timeout s, so no further node is restarted"
fi
uncordon
say "Ready"
