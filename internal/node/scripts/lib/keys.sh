# shellcheck shell=sh
# The SSH keys of the login user. Keys that somebody else added stay.
. base.sh

key_blobs() { grep -o 'AAAA[A-Za-z0-9+/=]*' || true; }

# sshd logs the fingerprint of each login; the newest is Terraform's own.
login_fingerprint() {
	journalctl -q -n 200 -o cat -t sshd -t sshd-session 2>/dev/null |
		sed -n "s/^Accepted publickey for ${SUDO_USER:-root} .* \(SHA256:[^ ]*\)\$/\1/p" | tail -n 1
}

set_keys() {
	authorized=.ssh/authorized_keys
	touch "$state/keys"
	value keys | key_blobs | cmp -s - "$state/keys" && return
	value keys | key_blobs >"$state/keys.new"
	grep -vxFf "$state/keys.new" "$state/keys" >"$state/keys.revoked" || true
	if [ -s "$state/keys.revoked" ]; then
		login=$(login_fingerprint)
		if [ -n "$login" ] && grep -Ff "$state/keys.revoked" "$authorized" | ssh-keygen -lf - 2>/dev/null | grep -qF "$login"; then
			fail "this would revoke the key that Terraform logs in with. Add the new key and apply; then switch ssh.privateKeyFile to it and remove the old one"
		fi
	fi
	say "setting SSH keys"
	cp -p "$authorized" "$authorized.new"
	grep -vFf "$state/keys.revoked" "$authorized" >"$authorized.new" || true
	value keys | while read -r key; do
		grep -qF "$(printf '%s\n' "$key" | key_blobs | head -n 1)" "$authorized.new" || printf '%s\n' "$key" >>"$authorized.new"
	done
	mv "$authorized.new" "$authorized"
	mv "$state/keys.new" "$state/keys"
}
