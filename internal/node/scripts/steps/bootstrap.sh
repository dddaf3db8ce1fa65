# shellcheck shell=sh
# On the first controller: the only step that may start a cluster.
. service.sh

# Another cluster on the VIP must fail this step, or it would never run again.
a_peer_answers() {
	for peer in $other_controllers; do
		! answers "$peer" || return 0
	done
	vip=$(value vip)
	[ -n "$vip" ] && answers "$vip" || return 1
	authority=$(curl -kfs --noproxy '*' -m 5 "https://$vip:6443/cacerts") || authority=
	[ -n "$authority" ] && [ "$authority" = "$(value server-ca)" ] ||
		fail "something answers on $vip:6443 without this cluster's CA, probably another cluster." \
			"Nothing was started. Set network.vip to a free address, and apply again"
}

# A skipped controller may have started a cluster before it went silent.
require_no_skipped_controller() {
	for name in $(value controllers | cut -d' ' -f2); do
		! value skip | grep -qxF "$name" ||
			fail "no cluster is started while $name is skipped, since it may hold one." \
				"Take it out of operations.skip; if it is dead, omit or replace it"
	done
}

create() {
	require_no_skipped_controller
	say "starting a new cluster"
	clear_failed_restore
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
			# A restore that was killed may have left another snapshot there.
			rm -rf "$state/snapshot"
			python3 -m zipfile -e "$1" "$state/snapshot"
			set -- "$state"/snapshot/*
			;;
		esac
		set -- "$1" --etcd-s3=false
		;;
	esac
	path=$1
	shift
	# k3s resets no server whose settings name a peer, as an adopted one's may.
	[ -z "$(value adopted)" ] || set -- "$@" --server=
	(
		set -a
		# shellcheck disable=SC1091
		[ ! -f "$etc/cdk3s/environment" ] || . "$etc/cdk3s/environment"
		timeout "$ready_timeout" k3s server --cluster-reset "--cluster-reset-restore-path=$path" "$@"
	) >"$state/restore.log" 2>&1 || true
	rm -rf "$state/snapshot"
	! grep -q 'encrypted with different token' "$state/restore.log" || return 0
	grep -q 'membership has been reset' "$state/restore.log" && return
	# Those releases have fetched it from the bucket before they fail.
	fetched=$data/server/db/snapshots/$path
	if [ "${path%.zip}" != "$path" ] && [ -f "$fetched" ]; then
		reset_to "$fetched"
		return
	fi
	tail -n 25 "$state/restore.log"
	rm -rf "$data/server/db/etcd"
	fail "k3s could not restore $path"
}

# A snapshot opens only with the server token of its day.
open_snapshot() {
	for token in $(server_tokens); do
		rm -rf "$data/server/db/etcd" "$data/server/db/reset-flag"
		clear_failed_restore
		[ -z "$(value earlier-tokens)" ] || start_with "\"$token\""
		reset_to "$1"
		grep -q 'encrypted with different token' "$state/restore.log" || return 0
	done
	rm -rf "$data/server/db/etcd" "$data/server/token" "$join_file"
	fail "no token in the Terraform state opens $1, so it is another cluster's, or from after a later rotation." \
		"Use the newest state"
}

# The restored cluster has the tokens of the snapshot's day.
return_to_described_tokens() {
	record rekeying true
	if [ "$token" != "$(value server-token)" ]; then
		start_with "\"$token\""
		say "replacing the snapshot's tokens"
		restart_service || show_log
		within 60 store_token || fail_to_store
	fi
	start_with "$(value join-token)"
}

# The snapshot remembers controllers that are no longer in etcd, and workers
# that have left since. The other workers get a mark that restarts them.
review_nodes() {
	insist delete nodes -l "node-role.kubernetes.io/etcd,kubernetes.io/hostname!=$hostname"
	workers=$(within 60 kube get nodes -l '!node-role.kubernetes.io/etcd' \
		-o 'jsonpath={range .items[*]}{.metadata.name} {.metadata.annotations.cdk3s\.io/machine}{"\n"}{end}') ||
		fail "cannot list the restored Nodes"
	for worker in $(printf '%s\n' "$workers" | awk 'NF > 1 { print $1 }'); do
		if value workers | grep -qxF "$worker"; then
			insist annotate node "$worker" --overwrite cdk3s.io/attempt=restored
		else
			say "removing $worker, which left after the snapshot"
			insist delete node "$worker" --ignore-not-found
		fi
	done
}

# The command lists what limited kubeconfigs have lost since the snapshot: a kind, a name and a namespace a line.
revoke_again() {
	[ -f "$state/restore/revoked" ] || return 0
	while read -r kind name namespace; do
		insist delete "$kind" "$name" -n "$namespace" --ignore-not-found </dev/null
	done <"$state/restore/revoked"
}

restore() {
	if { has_datastore && [ ! -f "$state/restoring" ]; } || a_peer_answers; then
		fail "a controller still holds the cluster, so nothing was restored." \
			"Remove backups.restore. To set the cluster back, run: cdk3s snapshot restore"
	fi
	require_no_skipped_controller
	say "restoring $1"
	open_records
	rm -f "$state/restored"
	touch "$state/restoring"
	systemctl stop "$unit"
	rm -f "$join_file"
	install_k3s
	open_snapshot "$1"
	enable_etcd
	[ -z "$(value earlier-tokens)" ] || return_to_described_tokens
	launch
	revoke_again
	review_nodes
	record restored "$1"
}

# A restore that did not finish can be given up only for a cluster that the other controllers still hold.
give_up_restore() {
	if has_datastore || ! a_peer_answers; then
		fail "a restore did not finish here, and without it the cluster would be empty or half restored." \
			"Nothing was started. Put backups.restore back, correct it, and apply again." \
			"To start with an empty cluster, destroy this one first"
	fi
}

receive
recall
other_controllers=$(peers)
snapshot=$(value restore)
[ -n "$snapshot" ] || [ ! -f "$state/restoring" ] || give_up_restore
if [ -n "$snapshot" ] && [ "$(cat "$state/restored" 2>/dev/null)" != "$snapshot" ]; then
	restore "$snapshot"
elif has_datastore || a_peer_answers; then
	say "the cluster exists already"
else
	create
fi
# Left in place, the mark would let the next restore wipe a live cluster.
rm -rf "$state/restoring" "$state/restore"
