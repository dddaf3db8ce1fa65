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
short_name() { uname -n | sed 's/\..*//; y/ABCDEFGHIJKLMNOPQRSTUVWXYZ/abcdefghijklmnopqrstuvwxyz/'; }
is_here() { [ "$here" = "${hostname%%.*}" ]; }
here=$(short_name)

newline='
'
# value NAME prints a value. It searches in the shell itself: a step reads dozens of values, and a
# grep for each would take much of its time.
value() {
	set -f
	IFS=$newline
	# shellcheck disable=SC2086
	set -- "$1 " ${values-}
	set +f
	unset IFS
	for value_line; do
		case $value_line in "$1"?*) printf '%s\n' "${value_line#"$1"}" | base64 -d || return ;; esac
	done
}
say() { printf '%s: %s: %s\n' "$hostname" "$step" "$*"; }
fail() {
	say "FAILED: $*" >&2
	exit 1
}

# Most waits are short. In a long one, quick polls would only take CPU from k3s.
pause() {
	pauses=$((pauses + 1))
	if [ "$pauses" -lt 20 ]; then sleep "0.$((pauses / 3 + 1))"; else sleep 1; fi
}

# within SECONDS COMMAND... polls until the command succeeds.
within() (
	deadline=$(($(date +%s) + $1)) pauses=0
	shift
	until "$@"; do
		[ "$(date +%s)" -lt "$deadline" ] || return 1
		pause
	done
)

# is_existing: this machine is its owner's, and cdk3s has only joined it.
is_existing() { [ -e "$state/existing" ]; }

has_etcd() { [ -d "$data/server/db/etcd/member/wal" ]; }
has_datastore() { has_etcd || [ -f "$data/server/db/state.db" ]; }

# The password is the part of a token that both of its forms share.
password_hash() { sed 's/^K10[0-9a-f]*::[a-z]*://' | tr -d '\n' | sha256sum | cut -d' ' -f1; }

# A cluster's ID is the hash of its first server token, and a record has those of
# the later ones. Data with neither a token nor a record may be anybody's.
is_foreign() {
	if [ -s "$data/server/token" ]; then
		running_token=$(password_hash <"$data/server/token")
		[ "$running_token" != "$(value cluster)" ] && ! grep -qsxF "$(value cluster) $running_token" "$state/tokens"
	elif [ -s "$state/cluster" ]; then
		[ "$(cat "$state/cluster")" != "$(value cluster)" ]
	else
		has_datastore
	fi
}

require_own_cluster() {
	! is_foreign ||
		fail "$here belongs to another cluster than the one in the Terraform state." \
			"To destroy this state's VMs and leave that cluster alone, set operations.abandon: true"
}

# answers ADDRESS succeeds if anything replies on port 6443: a server that is starting, or has no
# quorum, says 503. Only no connection (7) and a time-out (28) mean that nobody is there.
answers() {
	curl -ks --noproxy '*' -m 3 -o /dev/null "https://$1:6443/ping" && return
	status=$?
	[ "$status" = 7 ] || [ "$status" = 28 ] ||
		fail "cannot tell whether $1 answers on port 6443: curl on $here ended with status $status"
	return 1
}

# The format of the records in $state. Records without one have format 1.
format=1

# write_whole FILE TEXT leaves the old file whole after a kill and on a full disk, also without set -e.
write_whole() { mkdir -p "${1%/*}" && printf '%s\n' "$2" >"$1.new" && mv "$1.new" "$1"; }

# write_public FILE TEXT is for a file that everybody may read.
write_public() { (umask 022 && write_whole "$@") && chmod 644 "$1"; }

record() { write_whole "$state/$1" "$2"; }

# has_record NAME TEXT. An empty text matches nothing.
has_record() { [ -n "$2" ] && [ "$(cat "$state/$1" 2>/dev/null)" = "$2" ]; }

# A destroy that was cut off leaves its mark, which must not spare a later departure its checks.
in_teardown() { has_record teardown "$(value run)"; }

# open_records notes the records' format. Call it before a step's first write to $state.
open_records() {
	[ ! -e "$state/format" ] || return 0
	record format "$format"
}

# check_records refuses records of another format, and unreadable ones, which the steps would take
# for missing.
check_records() {
	[ ! -e "$state/format" ] || [ "$(cat "$state/format")" = "$format" ] ||
		fail "$state/format on $here is not $format, so a later release wrote the records there. Nothing was changed." \
			"Update cdk3s"
	set --
	for file in "$state/applied" "$state/cluster" "$state/desired" "$state/disk-count" "$state/files" "$state/keys" \
		"$state/restored" "$state/revision" "$state/size" "$state/system-disk" "$state/tokens" "$data/server/token" \
		"$data/server/agent-token" "$state/disk-options"; do
		[ ! -e "$file" ] || set -- "$@" "$file"
	done
	[ $# = 0 ] || cat "$@" >/dev/null ||
		fail "the file named above cannot be read on $here. Nothing was changed. Repair it, or rebuild that node"
}

step=$(value step)
node=$(value node)
hostname=$(value hostname)
ready_timeout=$(value ready-timeout)

# Terraform leaves a script that has failed, and an empty file for any other.
find .ssh -name 'cdk3s-*.sh' \( -name "${0##*/}" -o -empty -mmin +1 \) -delete 2>/dev/null || true

upload=.ssh/cdk3s-values
[ "$step" != contact ] || upload=$upload-$node

# The upload holds secrets, and no step will take it after this refusal.
(check_records) || {
	rm -f "$upload"
	exit 1
}
