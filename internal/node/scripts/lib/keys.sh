# shellcheck shell=sh
# The SSH keys of the login user. Keys that somebody else added stay.
. sshd.sh

# filter is a grep that may find nothing, but fails if it cannot read or write.
filter() { grep "$@" || [ $? = 1 ]; }

key_blobs() { filter -o 'AAAA[A-Za-z0-9+/=]*'; }

public_keys() { filter -oE '(sk|ssh|ecdsa)-[a-z0-9@.-]+ AAAA[A-Za-z0-9+/=]+'; }

# Without ssh.publicKeys, whoever applies gets in too.
wanted_keys() { value keys && value operator-key; }

# Only an edit of ssh.publicKeys revokes a key: the description lists keys, or it did at the last run.
may_revoke() { [ -n "$(value keys-listed)" ] || [ -e "$state/keys-listed" ]; }

# sshd logs the fingerprint of each login; the newest is Terraform's own.
login_fingerprint() {
	journalctl -q -n 2000 -o cat -t sshd -t sshd-session 2>/dev/null |
		sed -n "s/^Accepted publickey for ${SUDO_USER:-root} .* \(SHA256:[^ ]*\)\$/\1/p" | tail -n 1
}

require_login_stays() {
	revoked=$(filter -Ff "$state/keys.revoked" "$authorized")
	[ -n "$revoked" ] || return 0
	login=$(login_fingerprint)
	if [ -z "$login" ] || ! fingerprints=$(printf '%s\n' "$revoked" | ssh-keygen -lf -); then
		fail "cannot tell from sshd's journal whether Terraform logs in with a key that this would revoke." \
			"Take that key out of ~/$authorized yourself, and apply again"
	fi
	case $fingerprints in *"$login"*)
		fail "this would revoke the key that Terraform logs in with." \
			"Add the new key and apply; then switch ssh.privateKeyFile to it and remove the old one"
		;;
	esac
}

# A key that the VM was made with, and that no account has any more, was revoked by an earlier release.
revoked_earlier() {
	[ -z "$(value adopted)" ] || return 0
	cat /var/lib/cloud/instance/user-data.txt 2>/dev/null | public_keys | while read -r type blob; do
		cat "$authorized" /root/"$authorized" /home/*/"$authorized" 2>/dev/null | grep -v 'Please login as' |
			grep -qF "$blob" || echo "$type $blob"
	done
}

# Later releases of OpenSSH cannot read DSA keys.
is_readable_key() { [ "${1%% *}" != ssh-dss ] && echo "$1" | ssh-keygen -lf - >/dev/null 2>&1; }

# keep_revoked LINES has sshd refuse their keys, which cloud-init would add again
# for each new instance. sshd refuses all keys if it cannot read one line of that list.
keep_revoked() {
	# That list would hold for the owner's other accounts too.
	! is_existing || return 0
	list=/etc/ssh/cdk3s_revoked_keys
	refused=$(for copy in "$list" "$state/revoked"; do [ ! -e "$copy" ] || cat "$copy"; done)
	refused=$({ printf '%s\n' "$refused" "$1" && revoked_earlier; } |
		public_keys | sort -u | while read -r type blob; do
		wanted_keys | grep -qF "$blob" || ! is_readable_key "$type $blob" || echo "$type $blob"
	done)
	[ -n "$refused" ] || [ -e "$list" ] || return 0
	record revoked "$refused"
	write_public "$list" "$refused"
	case $(sshd_setting revokedkeys) in
	"" | none | "$list") tell_sshd "RevokedKeys $list" ;;
	*) say "WARNING: sshd has RevokedKeys of its own. Add the keys in $list there, or cloud-init may bring them back" ;;
	esac
}

# On an existing machine, a described key is the owner's unless $state/keys-added has it, with its file.
as_added() { echo "$1 $(readlink -f "$authorized")"; }

only_added() {
	while read -r blob; do
		! is_existing || grep -qsxF "$(as_added "$blob")" "$state/keys-added" || continue
		echo "$blob"
	done
}

# take_out_keys reads lines of that record.
take_out_keys() {
	while read -r blob file; do
		[ -f "$file" ] || continue
		cp -p "$file" "$file.new"
		filter -vF "$blob" "$file" >"$file.new"
		mv "$file.new" "$file"
	done
}

# replace_keys makes $state/keys.new the keys that are ours.
replace_keys() {
	filter -vxFf "$state/keys.new" "$state/keys" >"$state/keys.dropped"
	only_added <"$state/keys.dropped" >"$state/keys.revoked"
	require_login_stays
	say "setting SSH keys"
	keep_revoked "$(filter -Ff "$state/keys.revoked" "$authorized")"
	cp -p "$authorized" "$authorized.new"
	filter -vFf "$state/keys.revoked" "$authorized" >"$authorized.new"
	wanted_keys | while read -r key; do
		blob=$(printf '%s\n' "$key" | key_blobs | head -n 1)
		! grep -qF "$blob" "$authorized.new" || continue
		! is_existing || as_added "$blob" >>"$state/keys-added"
		printf '%s\n' "$key" >>"$authorized.new"
	done
	[ "$(cat "$authorized.new")" = "$(cat "$authorized")" ] || mv "$authorized.new" "$(readlink -f "$authorized")"
	rm -f "$authorized.new"
	if [ -e "$state/keys-added" ]; then
		# An earlier sshUser may have them too.
		filter -Ff "$state/keys.dropped" "$state/keys-added" | take_out_keys
		record keys-added "$(filter -vFf "$state/keys.dropped" "$state/keys-added")"
	fi
	rm "$state/keys.dropped"
	mv "$state/keys.new" "$state/keys"
}

# Without ssh.publicKeys no key is described, so one that somebody has taken out stays out.
lacks_listed_key() { [ -n "$(value keys-listed)" ] && echo "$blobs" | grep -qvxF "$(key_blobs <"$authorized")"; }

set_keys() {
	authorized=.ssh/authorized_keys
	# An owner may let people in by other means, such as certificates.
	! is_existing || [ -e "$authorized" ] || return 0
	touch "$state/keys"
	blobs=$(may_revoke || cat "$state/keys")
	blobs=$({ echo "$blobs" && wanted_keys; } | key_blobs | awk '!seen[$0]++')
	if [ "$blobs" = "$(cat "$state/keys")" ] && ! lacks_listed_key; then
		keep_revoked ""
	else
		echo "$blobs" >"$state/keys.new"
		replace_keys
	fi
	if [ -n "$(value keys-listed)" ]; then touch "$state/keys-listed"; else rm -f "$state/keys-listed"; fi
}
