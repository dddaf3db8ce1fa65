# shellcheck shell=sh
# The SSH keys of the login user. Keys that somebody else added stay.
. base.sh

# filter is a grep that may find nothing, but fails if it cannot read or write.
filter() { grep "$@" || [ $? = 1 ]; }

key_blobs() { filter -o 'AAAA[A-Za-z0-9+/=]*'; }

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
		fail "cannot tell from sshd's journal whether Terraform logs in with a key that this would revoke. Take that key out of ~/$authorized yourself, and apply again"
	fi
	case $fingerprints in *"$login"*)
		fail "this would revoke the key that Terraform logs in with. Add the new key and apply; then switch ssh.privateKeyFile to it and remove the old one"
		;;
	esac
}

set_keys() {
	authorized=.ssh/authorized_keys
	touch "$state/keys"
	value keys | key_blobs | cmp -s - "$state/keys" && return
	value keys | key_blobs >"$state/keys.new"
	filter -vxFf "$state/keys.new" "$state/keys" >"$state/keys.revoked"
	require_login_stays
	say "setting SSH keys"
	cp -p "$authorized" "$authorized.new"
	filter -vFf "$state/keys.revoked" "$authorized" >"$authorized.new"
	value keys | while read -r key; do
		grep -qF "$(printf '%s\n' "$key" | key_blobs | head -n 1)" "$authorized.new" || printf '%s\n' "$key" >>"$authorized.new"
	done
	mv "$authorized.new" "$authorized"
	mv "$state/keys.new" "$state/keys"
}
