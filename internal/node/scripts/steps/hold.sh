# shellcheck shell=sh
# On a controller, before a node's VM is restarted by hand.
. drain.sh
. etcd.sh

[ "$(value role)" != controller ] || require_restart_is_safe
drain || fail_to_drain
