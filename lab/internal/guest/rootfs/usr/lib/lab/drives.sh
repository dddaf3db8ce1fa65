#!/bin/sh
# Makes the device files and links that udev would.
set -eu
rm -rf /dev/disk /dev/loop*
while read -r id name; do
	IFS=: read -r major minor <"/sys/block/$name/dev"
	mknod -m 660 "/dev/$name" b "$major" "$minor"
	mkdir -p /dev/disk/by-id /dev/disk/by-uuid /dev/disk/by-label
	ln -s "../../$name" "/dev/disk/by-id/$id"
	case $id in scsi-3*) ln -s "../../$name" "/dev/disk/by-id/wwn-0x${id#scsi-3}" ;; esac
	uuid=$(blkid -p -s UUID -o value "/dev/$name") || continue
	label=$(blkid -p -s LABEL -o value "/dev/$name")
	[ -z "$uuid" ] || ln -s "../../$name" "/dev/disk/by-uuid/$uuid"
	[ -z "$label" ] || ln -sf "../../$name" "/dev/disk/by-label/$label"
done </opt/lab/firmware/drives
