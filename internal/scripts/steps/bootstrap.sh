# shellcheck shell=sh
# On the first controller: the only step that may start a cluster.
. service.sh

a_peer_answers() {
	for peer in $(peers) $(value vip); do
		! answers "$peer" || return 0
	done
	return 1
}

create() {
	say "starting a new cluster"
	for file in $(names tls); do put "tls/$file" "$data/server/tls/$file"; done
	enable_etcd
	launch
}

# reset_to SNAPSHOT. k3s exits with 0 on some failures, so only its log tells.
reset_to() {
	case $1 in
	/*)
		[ -f "$1" ] || fail "there is no $1 on this controller. Copy the snapshot there, and apply again"
		# Some releases cannot restore a compressed snapshot from a path.
		case $1 in *.zip)
			python3 -m zipfile -e "$1" "$state/snapshot"
			set -- "$state"/snapshot/*
			;;
		esac
		set -- "$1" --etcd-s3=false
		;;
	esac
	path=$1
	shift
	(
		set -a
		# shellcheck disable=SC1091
		[ ! -f "$etc/cdk3s/environment" ] || . "$etc/cdk3s/environment"
		timeout "$ready_timeout" k3s server --cluster-reset "--cluster-reset-restore-path=$path" "$@"
	) >"$state/restore.log" 2>&1 || true
	rm -rf "$state/snapshot"
	grep -q 'membership has been reset' "$state/restore.log" && return
	tail -n 25 "$state/restore.log"
	rm -rf "$data/server/db/etcd"
	fail "k3s could not restore $path"
}

restore() {
	if a_peer_answers || { has_datastore && [ ! -f "$state/restoring" ]; }; then
		fail "a controller still holds the cluster, so nothing was restored. Remove backups.restore, or replace every controller's VM with operations.abandon: true"
	fi
	say "restoring $1"
	touch "$state/restoring"
	systemctl stop "$unit"
	rm -rf "$join_file" "$data/server/db/etcd" "$data/server/db/reset-flag"
	install_k3s
	reset_to "$1"
	enable_etcd
	launch
	# The snapshot remembers controllers that are no longer in etcd.
	insist delete nodes -l "node-role.kubernetes.io/etcd,kubernetes.io/hostname!=$hostname"
	printf '%s' "$1" >"$state/restored"
	rm "$state/restoring"
}

receive
recall
snapshot=$(value restore)
if [ -n "$snapshot" ] && [ "$(cat "$state/restored" 2>/dev/null)" != "$snapshot" ]; then
	restore "$snapshot"
elif has_datastore || a_peer_answers; then
	say "the cluster exists already"
else
	create
fi
