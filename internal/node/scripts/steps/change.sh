# shellcheck shell=sh
# On each controller in turn: its version, settings, add-ons, labels and taints.
. service.sh
. labels.sh
. drain.sh
. turns.sh
. addons.sh

# The manifest is in place by the time that k3s restarts.
must_be_ready=$(value cilium)

recall
is_current || await_commands
is_current || require_restart_is_safe
# At its start k3s applies every file, which must not undo what another controller has applied.
set_addons
is_current || launch
install_downloads
must_read_node "$hostname"
set_labels_and_taints
# A departure that was interrupted and then undone leaves its cordon.
[ -z "$node_cordoned" ] || uncordon
insist annotate node "$hostname" --overwrite "cdk3s.io/confirmed=$(value attempt)"
say "up to date"
