# shellcheck shell=sh
# On a node whose k3s was changed by hand, for the command: lets the next apply
# restart it as described, in its turn.
. kube.sh

require_own_cluster
# The Node's word gets a worker its drain, so it comes first.
[ "$(value role)" = controller ] || insist annotate node "$hostname" --overwrite cdk3s.io/revision=edited
rm -f "$state/revision"
