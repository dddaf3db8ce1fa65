# shellcheck shell=sh
# On each controller in turn, before any is restarted: brings it into the
# cluster, so that the restarts find etcd at full strength.
. service.sh

recall
if [ -e "$data/server/db/etcd/tombstone" ]; then
	say "it was removed from etcd, so it joins afresh"
	systemctl stop "$unit"
	rm -rf "$data/server/db/etcd" "$state/applied"
fi

if ! has_datastore; then
	point_at_peer
	launch
elif [ ! -f "$state/revision" ] && [ ! -f "$state/applied" ] || ! within 30 is_healthy; then
	launch
fi

must_read_node "$hostname"
[ "$node_machine" = "$(value machine)" ] ||
	insist annotate node "$hostname" --overwrite "cdk3s.io/machine=$(value machine)"
