# shellcheck shell=sh
# The k3s service of this node: its files, its start, and the way back.
. etcd.sh
. download.sh
. tokens.sh
. files.sh

# One step at a time, even if a killed apply has left one running.
exec 8>/run/cdk3s-node.lock
flock 8

unit=$(value unit)

# receive adds the values that Terraform uploaded, which hold the secrets.
receive() {
	uploaded=$(cat "$upload") || uploaded=
	rm -f "$upload"
	[ -n "$uploaded" ] || fail "the node's settings were not uploaded"
	values=$(printf '%s\n%s' "$values" "$uploaded")
}

# A twin has the same name and address as the VM in the state.
require_own_machine() {
	[ -z "$(value mac)" ] || grep -qsixF "$(value mac)" /sys/class/net/*/address ||
		fail "the machine at $(value address) has no NIC $(value mac)," \
			"so it is another machine than the VM in the Terraform state, probably a twin that a killed apply left." \
			"Nothing was changed on it. Run cdk3s doctor, which names the VM to delete"
}

# recall adds the values that the prepare step received.
recall() {
	! is_here || require_own_machine
	if ! is_here || is_foreign; then
		fail "the machine at $(value address) is not the one that was prepared"
	fi
	# After a kill, the state may hold a prepare step that never finished.
	if [ ! -s "$state/desired" ] || { [ -n "$(value prepared)" ] && ! has_record prepared "$(value prepared)"; }; then
		fail "an earlier apply was cut off before it had prepared this controller." \
			"To finish, run: $(value prepare-again)"
	fi
	values=$(printf '%s\n%s' "$values" "$(cat "$state/desired")")
}

# put NAME PATH writes a value in one go, and leaves an equal file untouched.
put() {
	! is_existing || claim_file own-file "${2#"$root"}"
	mkdir -p "${2%/*}"
	value "$1" >"${2%/*}/.cdk3s-new"
	if cmp -s "${2%/*}/.cdk3s-new" "$2"; then rm "${2%/*}/.cdk3s-new"; else mv "${2%/*}/.cdk3s-new" "$2"; fi
}

# take_back PATH undoes put.
take_back() {
	if grep -qsxF "${1#"$root"}" "$state/own-file"; then
		remove_file "${1#"$root"}"
		record own-file "$(grep -vxF "${1#"$root"}" "$state/own-file")"
	else
		rm -f "$1"
	fi
}

write_settings() {
	touch "$state/files"
	while read -r file; do
		[ -z "$file" ] || has_value "file/$file" || take_back "$etc/$file"
	done <"$state/files"
	record files "$(names file)"
	# This comes between removing and writing k3s's own files, since registries.yaml can pass from
	# them to os.files or back.
	write_files k3s-file os-file
	for file in $(names file); do put "file/$file" "$etc/$file"; done
}

# Without flannel, no Node is Ready until a CNI add-on has run. A step that knows that one has run sets this.
must_be_ready=
is_up() {
	[ -n "$node_name" ] &&
		{ [ "$node_ready" = True ] || { [ -z "$must_be_ready" ] && [ -n "$(value own-network)" ]; }; }
}

# With k3s's network policy on, an agent tells systemd that it has started only
# once a CNI has made its Node Ready.
is_running() {
	systemctl is-active -q "$unit" && return
	[ "$unit" != k3s ] && [ -n "$(value own-network)" ] && [ "$(systemctl show --value -p SubState "$unit")" = start ]
}

is_healthy() {
	is_running && read_node "$hostname" && is_up || return 1
	[ "$unit" = k3s ] || return 0
	kube get --raw /readyz >/dev/null 2>&1 && { [ "$node_voter" = True ] || ! has_etcd; }
}

is_back() {
	is_healthy && [ "$node_version" = "$(value version)" ] || return 1
	renewed=$(lease_time) && [ "$(date -d "$renewed" +%s%N)" -ge "$started" ]
}

# A node that joins may be turned away a few times. One that has run before
# and now keeps exiting will not recover.
is_back_or_crashing() {
	is_back && echo back && return
	[ -f "$state/applied" ] && [ "$(systemctl show --value -p NRestarts "$unit")" -ge 2 ]
}

restart_service() {
	# A k3s that kept running would pass for one that took the new settings.
	systemctl stop "$unit" || fail "k3s did not stop. See systemctl status $unit"
	systemctl reset-failed "$unit" 2>/dev/null || true
	# Without its file of passwords, k3s fetches them from the datastore and then adds the new agent token.
	! is_rekeying || rm -f "$passwords"
	started=$(date +%s%N)
	systemctl start --no-block "$unit"
	outcome=$(within "$ready_timeout" is_back_or_crashing) || return 1
	[ "$outcome" = back ] || within 5 is_back
}

# Until the datastore has the new agent token, the next start would fail.
finish_rekeying() {
	is_rekeying || return 0
	within 60 store_token || fail_to_store
	rm "$state/rekeying"
}

# has_logged TEXT SINCE, in seconds since 1970.
has_logged() { journalctl -q -u "$unit" --since "@$2" -o cat | grep -qF "$1"; }

show_log() {
	say "the last lines of journalctl -u $unit:"
	journalctl -q -u "$unit" -n 25 -o cat | sed 's/K10[0-9a-f]*::[^ "]*/(token)/g'
}

install_k3s() {
	open_records
	rm -f "$state/revision"
	has_record cluster "$(value cluster)" || record cluster "$(value cluster)"
	install_downloads
	write_settings
	# The same password for the same name lets a rebuilt node back in.
	[ -s /etc/rancher/node/password ] || put password /etc/rancher/node/password
	systemctl -q enable "$unit"
}

is_current() { ! is_rekeying && [ "$(cat "$state/revision" 2>/dev/null)" = "$(value version) $(value settings)" ]; }

# with_applied COMMAND... runs it with the values of the last good start.
with_applied() {
	desired=$values
	values=$(cat "$state/applied")
	"$@"
	values=$desired
}

# The version stays: etcd may have moved its data on already.
roll_back() {
	previous=$(with_applied value settings)
	[ -n "$previous" ] && [ "$previous" != "$(value settings)" ] || return 0
	say "going back to the previous settings"
	with_applied write_settings
	restart_service || return 0
	finish_rekeying
	record revision "$(value version) $previous"
	fail "k3s did not start with the new settings, and runs with the previous ones again. Correct them, and apply again"
}

# launch starts k3s with the described version and settings, and waits for it.
launch() {
	say "starting k3s $(value version)"
	install_k3s
	if ! restart_service; then
		show_log
		[ ! -f "$state/applied" ] || roll_back
		fail "k3s did not become Ready within $ready_timeout s (operations.readyTimeoutSeconds)"
	fi
	finish_rekeying
	record applied "$(printf '%s\n' "$values" | grep -E '^(settings |digests |file/|k3s-file/)')"
	record revision "$(value version) $(value settings)"
	say "Ready"
}

# peers prints the other controllers' addresses.
peers() { value controllers | awk -v name="$hostname" '$2 != name { print $3 }'; }

serving_peer() {
	for peer in $(peers); do
		if curl -kfs --noproxy '*' -m 3 -o /dev/null "https://$peer:6443/ping"; then
			echo "$peer"
			return
		fi
	done
	return 1
}

point_at_peer() {
	never_started=
	[ "$unit" != k3s ] || never_started=". If no cluster was ever started, run: $(value bootstrap-again)"
	peer=$(within "$ready_timeout" serving_peer) ||
		fail "no controller answers on port 6443, and a node never starts a cluster of its own." \
			"If all are lost, see backups.restore$never_started"
	say "joining through $peer"
	write_whole "$join_file" "server: https://$peer:6443${newline}token: $(value join-token)"
}

# A restore that failed leaves a certificate of a temporary CA, which k3s would serve.
clear_failed_restore() { [ ! -e "$state/restore.log" ] || rm -rf "$data/server/tls" "$data/server/cred"; }

enable_etcd() { write_whole "$join_file" 'cluster-init: true'; }
