# shellcheck shell=sh
# On a controller, before a provider changes a node's VM and detaches its disks on IDE and SATA.
. kube.sh

# A removal and a destroy come here too, and have their own checks.
[ -n "$(value described)" ] && [ ! -f "$state/teardown" ] && has_datastore || exit 0

# The edit may be what brings the API back, and a detached disk keeps its data.
disks=$(within 20 annotation ata-disks) ||
	say "WARNING: the Kubernetes API does not answer. If this VM has a disk on IDE or SATA, attach it again in Proxmox"
[ -z "$disks" ] ||
	fail "its disk ${disks%% *} is on IDE or SATA, and the provider would detach it when it changes or starts the VM." \
		"That VM was not changed. Attach it as SCSI or VirtIO and restart the VM, or make the change in Proxmox." \
		"If that disk is gone, run: kubectl annotate node $hostname cdk3s.io/ata-disks-"
