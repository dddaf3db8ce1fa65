# shellcheck shell=sh
# On each controller in turn, before any is restarted: moves it to rotated tokens.
. service.sh

exits_saying() { ! is_running && journalctl -q -u "$unit" -n 5 -o cat | grep -qF "$1"; }

# One that has restarted since another stored the token can no longer be asked, nor need it be.
has_new_token() {
	! exits_saying "passwd newer than datastore" || rm -f "$passwords"
	exits_saying "encrypted with different token" || store_token
}

recall
[ -n "$(value earlier-tokens)" ] && has_datastore || exit 0
if ! starts_with_described_token && { is_rekeying || ! runs_with "$(value server-token)"; }; then
	say "taking the new tokens"
	record rekeying true
	within "$ready_timeout" has_new_token || fail_to_store
	start_with "$(value join-token)"
fi
# The others may need its vote before its turn comes.
! is_rekeying || ! exits_saying "passwd newer than datastore" || rm -f "$passwords"
