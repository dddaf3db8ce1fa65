# shellcheck shell=sh
# On a controller that stays: the end of a node's departure.
. turns.sh

! in_teardown && has_datastore || exit 0
insist delete node "$hostname" --ignore-not-found
end_turn
say "it has left the cluster"
