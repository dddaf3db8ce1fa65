# shellcheck shell=sh
# The os section, less the files that k3s reads.
. files.sh
. packages.sh

# logged COMMAND... shows the end of its output if it fails.
logged() {
	value file/cdk3s/environment >"$state/environment"
	as_admin "$state/environment" "$@" >"$state/os.log" 2>&1 && return
	tail -n 10 "$state/os.log"
	return 1
}

install_with() { if has_apt; then apt_get install "$@"; else dnf -y install "$@"; fi; }

# Only new names go to the package manager, which would upgrade the others.
install_packages() {
	set --
	for package in $(value os-packages); do grep -qsxF "$package" "$state/packages" || set -- "$@" "$package"; done
	if [ $# != 0 ]; then
		say "installing $*"
		logged install_with "$@" || fail "os.packages were not installed. Check their names, and the node's way to its repositories. All of the log is in $state/os.log"
	fi
	[ $# = 0 ] && [ ! -e "$state/packages" ] || record packages "$(value os-packages)"
}

# at_boot VALUE FILE
at_boot() {
	if [ -z "$(value "$1")" ]; then
		rm -f "$2"
	else
		(umask 022 && mkdir -p "${2%/*}" && printf '%s\n' "$(value "$1")" >"$2")
	fi
}

load_modules() {
	for module in $(value os-modules); do
		modprobe "$module" || fail "the module $module of os.modules was not loaded. Its package may be missing from os.packages"
	done
	at_boot os-modules /etc/modules-load.d/cdk3s.conf
}

# $state/sysctls has a file for each, with the value that it had before.
set_sysctls() {
	for earlier in "$state"/sysctls/*; do
		[ -e "$earlier" ] && ! value os-sysctls | cut -d' ' -f1 | grep -qxF "${earlier##*/}" || continue
		sysctl -qw "${earlier##*/}=$(cat "$earlier")" || say "WARNING: ${earlier##*/} keeps its value until the next boot"
		rm "$earlier"
	done
	described=$(value os-sysctls)
	while read -r name _ wanted; do
		[ -n "$name" ] || continue
		found=$(sysctl -n "$name") || fail "the kernel has no $name, which os.sysctls names. Its module may be missing from os.modules"
		[ -e "$state/sysctls/$name" ] || { mkdir -p "$state/sysctls" && record "sysctls/$name" "$found"; }
		sysctl -qw "$name=$wanted" || fail "the kernel does not take $wanted for $name in os.sysctls"
	done <<-SYSCTLS
		$described
	SYSCTLS
	at_boot os-sysctls /etc/sysctl.d/90-cdk3s.conf
}

# $state/commands has the hash of each that has succeeded.
run_commands() {
	hashes=
	for number in $(names os-command); do
		hash=$(value "os-command/$number" | sha256sum | cut -d' ' -f1)
		hashes="$hashes $hash"
		! grep -qsw "$hash" "$state/commands" || continue
		say "running command ${number#"${number%%[!0]*}"} of os.commands"
		value "os-command/$number" >"$state/command"
		logged sh -e "$state/command" || fail "that command of os.commands failed. All of its output is in $state/os.log"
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
