# shellcheck shell=sh
# Rotated tokens. The datastore holds the passwords, encrypted with the server
# token: a controller starts only with that token, and only if its own file of
# passwords is no newer. The record "rekeying" lasts until both are in step.
. base.sh

join_file=$etc/config.yaml.d/60-cdk3s-join.yaml
passwords=$data/server/cred/passwd

# server_tokens prints the described one and then the earlier ones, newest first.
server_tokens() { printf '%s\n%s\n' "$(value server-token)" "$(value earlier-tokens)" | grep .; }

runs_with() { [ "$(password_hash <"$data/server/token")" = "$(printf '%s' "$1" | password_hash)" ]; }
is_rekeying() { [ -e "$state/rekeying" ]; }

record_tokens() {
	[ -z "$(value earlier-tokens)" ] || record tokens "$(server_tokens | while read -r token; do
		echo "$(value cluster) $(printf '%s' "$token" | password_hash)"
	done)"
}

# start_with TOKEN sets the tokens of the next start, whichever settings that has.
start_with() {
	mkdir -p "${join_file%/*}"
	touch "$join_file"
	awk '$1 != "token:" && $1 != "agent-token:"' "$join_file" >"$join_file.new"
	printf 'token: %s\n' "$1" >>"$join_file.new"
	[ "$(value role)" != controller ] || printf 'agent-token: "%s"\n' "$(value agent-token)" >>"$join_file.new"
	mv "$join_file.new" "$join_file"
}

starts_with_described_token() { printf 'token: %s\n' "$(value join-token)" | grep -qsxFf - "$join_file"; }

# store_token has k3s save this controller's passwords under the described token.
# k3s takes the login that it started with. Its own command would show the token
# as an argument, and after a failure its files are ahead of the datastore.
store_token() {
	[ -e "$passwords" ] && cp -p "$passwords" "$data/server/token" "$state" || return 1
	stored=
	for login in $(server_tokens); do
		printf 'user = "server:%s"\ndata = "{\\"newToken\\":\\"%s\\"}"\n' "$login" "$(value server-token)" |
			curl -kfs --noproxy '*' -m 60 -X PUT -K - https://127.0.0.1:6443/v1-k3s/token && stored=true && break
	done
	[ -n "$stored" ] || { mv "$state/passwd" "$passwords" && mv "$state/token" "$data/server/token"; }
	rm -f "$state/passwd" "$state/token"
	[ -n "$stored" ]
}

fail_to_store() {
	fail "k3s did not take the new tokens. Once its API answers, apply again; see journalctl -u k3s"
}
