# shellcheck shell=sh
# On a Proxmox VM, as a service: keeps a list of its further disks on its Node. Terraform cannot see a disk
# that was attached by hand, and the node may be dead by the time that somebody asks.
. data.sh
. kube.sh

report() {
	data_disks=$(find_data_disks && seq -f "$slot%g" "$(($(value disk-count) - 1))")
	[ -f "$KUBECONFIG" ] && kube annotate node "$hostname" --overwrite \
		"cdk3s.io/further-disks=$(list_further_disks | tr '\n' ';')" \
		"cdk3s.io/ata-disks=$(own_disks | sed -n "s|^$by_id/ata-||p" | tr '\n' ' ')" >/dev/null 2>&1
}

reported=
while :; do
	# Every ten minutes too, since the Node may have been restored or made anew.
	found="$(($(date +%s) / 600)) $(own_disks)"
	if [ "$found" != "$reported" ]; then
		note_disks
		! report || reported=$found
	fi
	sleep 10
done
