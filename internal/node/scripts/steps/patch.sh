# shellcheck shell=sh
# On any node, for the command: upgrades the distribution's packages, and says
# whether the node must restart for them.
. base.sh

upgrade() (
	umask 022
	set -a
	# shellcheck disable=SC1091
	[ ! -f "$etc/cdk3s/environment" ] || . "$etc/cdk3s/environment"
	set +a
	# needrestart would restart k3s without a drain.
	export http_proxy="${HTTP_PROXY:-}" https_proxy="${HTTPS_PROXY:-}" no_proxy="${NO_PROXY:-}" DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
	if ! command -v apt-get; then
		dnf -y upgrade
		return
	fi
	# An earlier run may have been cut off. Only the last of the three waits for the lock by itself.
	within "$ready_timeout" dpkg --force-confdef --force-confold --configure -a &&
		within "$ready_timeout" apt-get -q --error-on=any update &&
		apt-get -qy -o "DPkg::Lock::Timeout=$ready_timeout" -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold dist-upgrade
)

# Debian leaves no flag for a new kernel.
needs_restart() {
	[ ! -e /run/reboot-required ] || return 0
	! command -v apt-get >/dev/null && dnf needs-restarting -r 2>/dev/null | grep -q 'Reboot is required' && return
	newest=$(find /boot -maxdepth 1 -name 'vmlinuz-*' 2>/dev/null | sort -V | tail -n 1)
	[ -n "$newest" ] && [ "${newest##*/vmlinuz-}" != "$(uname -r)" ]
}

if ! is_here || { [ -n "$(value cluster)" ] && is_foreign; }; then
	fail "the machine at $(value address) is not this cluster's $hostname. Nothing was changed on it"
fi
# With its output in a file, the upgrade outlives a lost connection.
trap '' HUP
say "upgrading its packages"
upgrade </dev/null >"$state/patch.log" 2>&1 || {
	tail -n 10 "$state/patch.log"
	fail "its packages were not upgraded. All of the log is in $state/patch.log"
}
if needs_restart; then say "needs a restart"; else say "needs no restart"; fi
