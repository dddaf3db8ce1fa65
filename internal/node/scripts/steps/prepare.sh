# shellcheck shell=sh
# On each controller, side by side: everything short of starting k3s.
. node.sh
. balancer.sh
. snapshot.sh
. addons.sh

minor_of() { printf '%s\n' "$1" | cut -d. -f2; }
is_at_least() { [ "$(printf '%s\n' "$1" "$2" | sort -V | head -n 1)" = "$2" ]; }

check_version_step() {
	must_read_version
	from=$running
	to=$(value version)
	case $(($(minor_of "$to") - $(minor_of "$from"))) in
	0) return ;;
	1) ;;
	-*)
		fail "k3s cannot go back from $from to $to." \
			"Keep that minor version, or restore a snapshot from before the upgrade"
		;;
	*) fail "k3s cannot skip a minor version from $from to $to. Upgrade one minor version an apply" ;;
	esac
	# These releases carry the etcd patch that the next etcd minor needs.
	case $(minor_of "$to") in
	34) through=v1.33.7+k3s3 ;;
	37) through=v1.36.2+k3s1 ;;
	*) return ;;
	esac
	is_at_least "$from" "$through" ||
		fail "etcd cannot go straight from k3s $from to $to. Upgrade to $through or a later patch first"
}

check_tokens() {
	[ -s "$data/server/token" ] || return 0
	if ! runs_with "$(value server-token)"; then
		for token in $(value earlier-tokens); do ! runs_with "$token" || return 0; done
		fail "the tokens were rotated after this Terraform state was saved. Nothing was changed. Use the newest state"
	fi
	! is_rekeying || return 0
	agent_token=$data/server/agent-token
	[ -s "$agent_token" ] || agent_token=$data/server/token
	[ ! -s "$agent_token" ] || [ "$(password_hash <"$agent_token")" = "$(value agent-token | password_hash)" ] ||
		fail "the running agent token is another one. Nothing was changed." \
			"In an adopted cluster, set adopted.agentTokenVariable to give the content of $agent_token;" \
			"otherwise go back to the earlier state"
}

check_secrets() {
	check_tokens
	[ -n "$(value adopted)" ] || [ ! -s "$data/server/tls/server-ca.crt" ] ||
		value server-ca | cmp -s - "$data/server/tls/server-ca.crt" ||
		fail "the running CA is not the one in the Terraform state. Nothing was changed. Go back to the earlier state"
}

ours=config.yaml.d/50-cdk3s.yaml
has_bucket() { value "file/$ours" | grep -q '"etcd-s3":true'; }
has_adopted_bucket() { [ -n "$(value adopted)" ] && has_running_bucket; }

# k3s takes the bucket from the command's settings, not from the server's. The
# command gets the described ones, in memory, beside any that are not ours.
save_snapshot() (
	if [ -z "$(value adopted)" ] || has_bucket; then
		folder=/run/cdk3s-snapshot
		trap 'rm -rf "$folder"' EXIT
		trap 'exit 1' HUP INT TERM
		rm -rf "$folder" && mkdir "$folder" && touch "$folder/config.yaml" && cp -RL "$etc"/config.yaml* "$folder" &&
			value "file/$ours" >"$folder/$ours" && value file/cdk3s/s3-ca.crt >"$folder/s3-ca.crt" || exit
		[ ! -s "$folder/s3-ca.crt" ] || set -- "$@" "--etcd-s3-endpoint-ca=$folder/s3-ca.crt"
		export K3S_CONFIG_FILE="$folder/config.yaml"
	fi
	save_without_pruning "$@"
)

is_saved() {
	copies=1
	! has_bucket && ! has_adopted_bucket || copies=2
	has_saved "$copies"
}

snapshot_before_upgrade() {
	has_etcd && keeps_data && [ "$from" != "$(value version)" ] || return 0
	# An unhealthy controller is not refused, since the new version may be what repairs it.
	if ! systemctl is-active -q "$unit" || ! within 30 is_healthy; then
		say "WARNING: k3s is not healthy here, so this controller takes no snapshot before the upgrade"
		return
	fi
	versions=$(within 60 kube get nodes -l node-role.kubernetes.io/etcd -o 'jsonpath={..kubeletVersion}') ||
		fail "cannot read the controllers' versions, so nothing was upgraded"
	# Once any controller has the new version, it is too late for a snapshot from before the upgrade.
	case " $versions " in *" $(value version) "*) return ;; esac
	say "taking a snapshot"
	save_snapshot --name "before-upgrade-from-$(printf '%s' "$from" | tr + -)" >"$state/snapshot.log" 2>&1 &&
		is_saved && return
	tail -n 25 "$state/snapshot.log"
	show_log
	fail "the snapshot failed, so nothing was upgraded." \
		"Check the backups section, and the free space on this controller"
}

# Data that a restore is about to replace needs no way to the described version.
keeps_data() { [ -z "$(value is-restore)" ] && [ ! -f "$state/restoring" ]; }

check_node
if has_datastore && [ ! -f "$state/restoring" ]; then
	check_secrets
	! keeps_data || check_version_step
	require_network_stays
	[ -z "$(value load-balancer-range)" ] || ! is_healthy || check_services
fi
prepare_node
record_tokens
name_scheduled_snapshots
snapshot_before_upgrade
record desired "$uploaded"
take_readings
rm -f "$state/teardown"
if has_datastore && [ ! -f "$state/restoring" ]; then
	if [ ! -f "$state/applied" ] && ! is_healthy; then
		# Its first start failed, and etcd may be waiting for its vote.
		say "trying again with the described settings"
		install_k3s
		systemctl stop "$unit"
	fi
	# A controller that holds data must answer before any other may start a cluster.
	systemctl start --no-block "$unit"
fi
record prepared "$(value attempt)"
say "done"
