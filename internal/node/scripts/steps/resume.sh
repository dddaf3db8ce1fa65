# shellcheck shell=sh
# On a controller, after a node's VM was started or restarted by the command.
. drain.sh

# The node has a clock of its own, so its lease must change rather than be recent.
has_renewed() {
	renewed=$(lease_time) && [ "$renewed" != "$before" ] && read_node "$hostname" && [ "$node_ready" = True ] &&
		kube get --raw /readyz >/dev/null 2>&1
}

if ! before=$(within "$ready_timeout" lease_time) || ! within "$ready_timeout" has_renewed; then
	fail "it did not become Ready within $ready_timeout s, so no further node is restarted"
fi
uncordon
insist annotate node "$hostname" cdk3s.io/held- cdk3s.io/maintenance- cdk3s.io/due-
say "Ready"
