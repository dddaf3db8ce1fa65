# shellcheck shell=sh
# The os section, less the files that k3s reads.
. readings.sh
. packages.sh

# logged COMMAND... shows the end of its output if it fails.
logged() {
	value file/cdk3s/environment >"$state/environment"
	as_admin "$state/environment" "$@" >"$state/os.log" 2>&1 && return
	tail -n 10 "$state/os.log"
	return 1
}

install_with() { if has_apt; then apt_get install "$@"; else dnf -y install "$@"; fi; }

# A virtual package never reads as installed.
has_package() {
	grep -qsxF "$1" "$state/packages" && { reading "package/$1" | grep -q ' installed$' || is_as_read "package/$1"; }
}

# Only new and missing names go to the package manager, which would upgrade the others.
install_packages() {
	set --
	for package in $(value os-packages); do has_package "$package" || set -- "$@" "$package"; done
	if [ $# != 0 ]; then
		say "installing $*"
		logged install_with "$@" ||
			fail "os.packages were not installed. Check their names, and the node's way to its repositories." \
				"All of the log is in $state/os.log"
	fi
	[ $# = 0 ] && [ ! -e "$state/packages" ] || record packages "$(value os-packages)"
}

# at_boot VALUE FILE
at_boot() { if [ -z "$(value "$1")" ]; then rm -f "$2"; else write_public "$2" "$(value "$1")"; fi; }

load_modules() {
	for module in $(value os-modules); do
		modprobe "$module" ||
			fail "the module $module of os.modules was not loaded. Its package may be missing from os.packages"
	done
	at_boot os-modules /etc/modules-load.d/cdk3s.conf
}

# k3s and its kubelet set these when they start, and would not notice their loss.
is_set_by_k3s() {
	case $1 in
	net.ipv4.ip_forward | net.ipv[46].conf.*.forwarding | net.ipv4.conf.all.route_localnet) ;;
	net.bridge.bridge-nf-call-*) ;;
	net.netfilter.nf_conntrack_* | vm.overcommit_memory | vm.panic_on_oom | kernel.panic | kernel.panic_on_oops) ;;
	kernel.keys.root_max*) ;;
	*) return 1 ;;
	esac
}

# $state/sysctls has a file for each, with the value that it had before. A slash in its name is a plus there.
set_sysctls() {
	for earlier in "$state"/sysctls/*; do
		[ -e "$earlier" ] || continue
		name=$(printf '%s' "${earlier##*/}" | sed 's|+|/|g')
		! value os-sysctls | cut -d' ' -f1 | grep -qxF "$name" || continue
		is_set_by_k3s "$name" || sysctl -qw "$name=$(cat "$earlier")" ||
			say "WARNING: $name keeps its value until the next boot"
		rm "$earlier"
	done
	described=$(value os-sysctls)
	while read -r name _ wanted; do
		[ -n "$name" ] || continue
		found=$(sysctl -n "$name") ||
			fail "the kernel has no $name, which os.sysctls names. Its module may be missing from os.modules"
		earlier=sysctls/$(printf '%s' "$name" | sed 's|/|+|g')
		[ -e "$state/$earlier" ] || record "$earlier" "$found"
		sysctl -qw "$name=$wanted" || fail "the kernel does not take $wanted for $name in os.sysctls"
	done <<-SYSCTLS
		$described
	SYSCTLS
	# The last file wins, and images have some that start with 99.
	at_boot os-sysctls /etc/sysctl.d/zz-cdk3s.conf
}

# $state/commands has the hash of each that has succeeded, with an x for each equal one before it.
run_commands() {
	hashes=
	for number in $(names os-command); do
		hash=$(value "os-command/$number" | sha256sum | cut -d' ' -f1)
		while printf '%s' "$hashes" | grep -qw "$hash"; do hash=${hash}x; done
		hashes="$hashes $hash"
		! grep -qsw "$hash" "$state/commands" || continue
		say "running command ${number#"${number%%[!0]*}"} of os.commands"
		value "os-command/$number" >"$state/command"
		logged sh -e "$state/command" ||
			fail "that command of os.commands failed. All of its output is in $state/os.log"
		echo "$hash" >>"$state/commands"
	done
	[ ! -e "$state/commands" ] || record commands "$hashes"
}

set_os() {
	write_files os-file k3s-file
	install_packages
	load_modules
	set_sysctls
	run_commands
}
