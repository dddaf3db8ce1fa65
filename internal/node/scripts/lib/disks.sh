# shellcheck shell=sh
# Data disks, and what a new size means inside the guest.
. devices.sh

# Only a disk with no signature of any kind is formatted.
format_if_blank() {
	status=0
	blkid -p "$1" >/dev/null || status=$?
	[ "$status" != 0 ] || return 0
	[ "$status" = 2 ] || fail "cannot tell what is on $1, so it stays as it is"
	# blkid also says 2 for a disk that it cannot read.
	head -c 1048576 "$1" >/dev/null || fail "cannot read $1, so it stays as it is"
	command -v "mkfs.$2" >/dev/null ||
		fail "the template has no mkfs.$2. Install it there, or choose another filesystem"
	say "formatting $1 as $2"
	"mkfs.$2" -q "$1"
}

# check_disk_order LINES, each of which starts with a data disk's device and its mount, if any.
check_disk_order() {
	for device in $(printf '%s\n' "$1" | cut -d' ' -f1); do
		for path in $(printf '%s\n' "$1" | awk -v device="$device" '$1 != device { print $2 }'); do
			must_find_mount "$device"
			listed=$(awk -v device="$device" -v path="$path" '$1 == device && $2 == path' /etc/fstab) ||
				fail "cannot tell from /etc/fstab which disk serves $path. Nothing was changed"
			[ "$mounted" != "$path" ] && [ -z "$listed" ] ||
				fail "$path is on $device, but is now described on another disk, so its data would move." \
					"Nothing was changed. Disks are known by their position, so add new ones at the end of dataDisks"
		done
	done
}

record_disk_count() { has_record disk-count "$1" || { open_records && record disk-count "$1"; }; }

# A guest does not see all options of its disks, so it remembers them. Without a record, they have none.
has_disk_options() { [ "$(cat "$state/disk-options" 2>/dev/null)" = "$(value disk-options)" ]; }

record_disk_options() { has_disk_options || { open_records && record disk-options "$(value disk-options)"; }; }

# mount_disk DEVICE PATH FILESYSTEM
mount_disk() {
	within 30 test -b "$1" || fail "the disk $1 is not attached. If Proxmox shows it as pending, run cdk3s restart"
	format_if_blank "$1" "$3"
	filesystem=$(blkid -p -u filesystem -o value -s TYPE "$1" || true)
	[ -n "$filesystem" ] ||
		fail "$1 holds partitions, or data that is no filesystem, so it is neither formatted nor mounted." \
			"Wipe it yourself, or remove its mount"
	[ "$filesystem" = "$3" ] || say "$1 keeps its $filesystem: only a blank disk is formatted as $3"
	must_find_mount "$1"
	if [ "$mounted" != "$2" ]; then
		! mountpoint -q "$2" || fail "something else than $1 is mounted at $2. Unmount it, or choose another folder"
		hidden=$([ ! -e "$2" ] || ls -A "$2") || fail "cannot tell what is in $2, so $1 is not mounted there"
		[ -z "$hidden" ] || fail "mounting $1 would hide what is in $2. Empty that folder, or choose another"
		[ -z "$mounted" ] || umount "$mounted" || fail "$1 is in use at $mounted"
		say "mounting $1 at $2"
		(umask 022 && mkdir -p "$2")
		mount -t "$filesystem" "$1" "$2"
	fi
	entry="$1 $2 $filesystem defaults,nofail,x-systemd.before=$(value unit).service 0 2"
	if ! grep -qxF "$entry" /etc/fstab; then
		kept=$(awk -v device="$1" '$1 != device' /etc/fstab) || fail "cannot read /etc/fstab, so it stays as it is"
		write_public /etc/fstab "${kept:+$kept$newline}$entry"
	fi
	case $filesystem in
	ext*) errors=$(resize2fs "$1" 2>&1 >/dev/null) ;;
	xfs) errors=$(xfs_growfs "$2" 2>&1 >/dev/null) ;;
	esac || say "the filesystem on $1 did not grow: $(cause_in "$errors")"
}

# cause_in ERRORS gives them as one line, since only that is shown, and without the banner of resize2fs.
cause_in() { printf '%s\n' "$1" | awk 'NF && !/^resize2fs [0-9]/ { printf "%s%s", gap, $0; gap = " " }'; }

# was_changed NAME is true if the value of that name differs from its record.
was_changed() {
	previous=$(cat "$state/$1" 2>/dev/null || true)
	[ -n "$previous" ] && [ "$previous" != "$(value "$1")" ]
}

set_disks() {
	[ -z "$(value disk-count)" ] || record_disk_count "$(value disk-count)"
	record_disk_options
	disks=$(value disks)
	while read -r device path filesystem _; do
		[ -z "$device" ] || mount_disk "$device" "$path" "$filesystem"
	done <<-DISKS
		$disks
	DISKS
	if was_changed system-disk; then
		say "growing the root filesystem"
		for module in growpart resizefs; do
			cloud-init single --name "$module" --frequency always >/dev/null 2>&1 ||
				say "cloud-init's $module failed; the filesystem grows at the next boot"
		done
	fi
	if was_changed size; then
		say "its new size ($(value size)) is pending until the VM restarts." \
			"To restart such nodes one by one with a drain, run: cdk3s restart"
	fi
	for name in system-disk size; do has_record "$name" "$(value "$name")" || record "$name" "$(value "$name")"; done
}
