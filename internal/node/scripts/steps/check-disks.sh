# shellcheck shell=sh
# On a node, before Terraform changes the disks of its Proxmox VM. The providers
# go by the state, and would swap, detach or take over what it does not hold.
# The root filesystem may be full, so there is no here-document.
. disks.sh

wanted=$(value wanted-disks)
described=$(printf '%s\n' "$wanted" | wc -l)
ours=$(cat "$state/disk-count" 2>/dev/null) || true
ours=${ours:-$described}
go_on="To go on without this check, run: $(value unchecked)"

# The revert of a refused edit, or a new mount, leaves the provider nothing to do.
has_work() {
	[ -z "$(value drifted)" ] && [ "$described" = "$ours" ] && has_disk_options || return 0
	! printf '%s\n' "$wanted" | while read -r disk size _; do
		[ "$(blockdev --getsize64 "$disk" 2>/dev/null)" = "$((size * 1073741824))" ] || exit 1
	done
}

# check_attached DEVICE
check_attached() {
	index=${1#"$slot"}
	case $1 in "$volume"3?3?) index=$(printf '%s\n' "${1#"$volume"}" | sed 's/3\(.\)3\(.\)/\1\2/; s/^0//') ;; esac
	case $index in
	*[!0-9]*)
		[ "$described" -le "$ours" ] || [ "${1#"$by_id"/scsi-}" = "$1" ] ||
			fail "$1 is somebody else's disk, and its name does not tell its slot," \
				"which a new disk of $node might take. Nothing was changed." \
				"Drain the node or detach that disk, and apply again"
		;;
	*)
		if [ "$index" -lt "$ours" ]; then
			[ "$index" -lt "$described" ] ||
				fail "the disk scsi$index of $node is still attached, but no longer described. Nothing was changed." \
					"Put it back in dataDisks; to be rid of it, unmount it and detach it in Proxmox first"
			return
		fi
		[ "$index" -ge "$described" ] ||
			fail "a new disk of $node would be scsi$index, where somebody else's disk is attached," \
				"such as a CSI volume. Nothing was changed." \
				"Drain the node or move that disk to a higher slot, and apply again"
		;;
	esac
	[ -z "$(value detaches-others)" ] || ! has_work ||
		fail "$1 is somebody else's disk, and the provider would detach it when it changes the disks of $node." \
			"Nothing was changed. Drain the node or detach that disk, and apply again." \
			"If your own program declares it, run: $(value unchecked)"
}

# check_size DEVICE GIB
check_size() {
	bytes=$(blockdev --getsize64 "$1") && [ "$bytes" -gt 0 ] 2>/dev/null ||
		fail "cannot read the size of $1. Nothing was changed. $go_on"
	real=$(((bytes + 1073741823) / 1073741824))
	setting="its sizeGiB in dataDisks"
	[ "$1" != "${slot}0" ] || setting=diskGiB
	[ "$real" -le "$2" ] ||
		fail "the disk scsi${1#"$slot"} of $node has $real GiB, more than the $2 described," \
			"and a disk cannot shrink without losing its data. Nothing was changed." \
			"Set $setting to $real; for a smaller disk, the node must be rebuilt"
}

if ! is_here || is_foreign; then
	fail "the machine at $(value address) is called $here, and is not $node of this cluster," \
		"so its disks tell nothing. Nothing was changed. Give the node its address back. $go_on"
fi
test -b "${slot}0" ||
	fail "there is no ${slot}0, so the disks of $node cannot be told apart. Nothing was changed. $go_on"
check_disk_order "$(printf '%s\n' "$wanted" | awk 'NR > 1 { print $1, $3 }')"
note_disks
for device in $(attached_disks) "$volume"3?3?; do
	! test -b "$device" || check_attached "$device"
done
printf '%s\n' "$wanted" | while read -r device size _; do
	! test -b "$device" || check_size "$device" "$size"
done
# From here on, a disk that Terraform adds is ours, even if the apply is killed.
record_disk_count "$described" || [ "$described" = "$ours" ] ||
	fail "cannot record the number of disks in $state. Nothing was changed." \
		"Free some space there, or raise diskGiB in an apply of its own"
# Likewise, a revert of these options is work for the provider.
record_disk_options ||
	fail "cannot record the options of the disks in $state. Nothing was changed." \
		"Free some space there, or raise diskGiB in an apply of its own"
say "its disks can be changed"
