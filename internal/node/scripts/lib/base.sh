# shellcheck shell=sh disable=SC2034
# What every step needs. The line before this file sets $values: one value a
# line, as its name and its base64.
set -eu
[ "$(id -u)" = 0 ] || exec sudo -n sh "$0"
umask 077
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export SYSTEMD_PAGER=cat SYSTEMD_COLORS=0

state=/var/lib/cdk3s
data=/var/lib/rancher/k3s
etc=/etc/rancher/k3s
# An adopted machine's name may have capitals or a domain.
short_name() { uname -n | cut -d. -f1 | tr '[:upper:]' '[:lower:]'; }
is_here() { [ "$here" = "${hostname%%.*}" ]; }
here=$(short_name)

value() { printf '%s\n' "${values:?}" | sed -n "s|^$1 ||p" | base64 -d; }
say() { printf '%s: %s: %s\n' "$hostname" "$step" "$*"; }
fail() {
	say "FAILED: $*" >&2
	exit 1
}

# within SECONDS COMMAND... polls until the command succeeds.
within() (
	deadline=$(($(date +%s) + $1))
	shift
	until "$@"; do
		[ "$(date +%s)" -lt "$deadline" ] || return 1
		sleep 1
	done
)

has_etcd() { [ -d "$data/server/db/etcd/member/wal" ]; }
has_datastore() { has_etcd || [ -f "$data/server/db/state.db" ]; }

# The password is the part of a token that both of its forms share.
password_hash() { sed 's/^K10[0-9a-f]*::[a-z]*://' | tr -d '\n' | sha256sum | cut -d' ' -f1; }

# A cluster is known by the hash of its server token.
is_foreign() {
	if [ -s "$data/server/token" ]; then
		[ "$(password_hash <"$data/server/token")" != "$(value cluster)" ]
	else
		[ -s "$state/cluster" ] && [ "$(cat "$state/cluster")" != "$(value cluster)" ]
	fi
}

# Any reply counts: a server that is starting, or has no quorum, says 503.
answers() { curl -ks --noproxy '*' -m 3 -o /dev/null "https://$1:6443/ping"; }

step=$(value step)
node=$(value node)
hostname=$(value hostname)
ready_timeout=$(value ready-timeout)

# Terraform leaves a script that has failed, and an empty file for any other.
find .ssh -name 'cdk3s-*.sh' \( -name "${0##*/}" -o -empty -mmin +1 \) -delete 2>/dev/null || true
