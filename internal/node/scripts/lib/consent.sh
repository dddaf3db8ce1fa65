# shellcheck shell=sh
# On a controller: whether a node may go with all that is on it.
. kube.sh
. hostkey.sh
. saved.sh

# bound_volumes prints the claim of each volume that only this node can mount.
bound_volumes() {
	volumes=$(kube get persistentvolumes -o "jsonpath={range .items[*]}{.status.phase} \
{.spec.claimRef.namespace}/{.spec.claimRef.name} {.spec.nodeAffinity..values[*]}{\"\n\"}{end}" 2>/dev/null) || return 1
	printf '%s\n' "$volumes" | awk -v name="$hostname" '
		$1 == "Bound" && NF == 3 && $3 == name { print "the local volume of the claim " $2 }'
}

# read_data sets $answer and $reported, which the node has left on its Node, and $volumes.
read_data() { answer=$(annotation data) && reported=$(annotation further-disks) && volumes=$(bound_volumes); }

# A departure that was cut off has passed these checks, and may have wiped the node since.
note_departure() { record "left-$hostname" "$(value machine)"; }
has_departed() { has_record "left-$hostname" "$(value machine)" && { [ -z "$node_name" ] || [ -n "$node_leaving" ]; }; }

# The step note-vms may still be on its way. Its list starts with the run that it was made in.
has_vm_list() { [ "$(head -n 1 "$state/vms" 2>/dev/null)" = "$(value run)" ]; }

# is_listed: the node's VMID is free, or has the VM with the node's mark.
is_listed() {
	[ -n "$(value list-again)" ] || return 1
	within 20 has_vm_list ||
		fail "it does not answer, and the list of VMs is from an earlier apply. Nothing was changed." \
			"To look at its VM again, run: $(value list-again)"
	awk -v id="$(value vm)" -v serial="$(value machine)" '$1 == id && $2 != serial { exit 1 }' "$state/vms"
}

# A provider deletes whichever VM has the VMID, and no plan has checked that VM's mark.
require_presence() {
	[ -n "$(value discards-data)" ] || shows_own_key || is_listed ||
		fail "it does not answer, so its VM may be gone, and its VMID somebody else's. Nothing was changed." \
			"Use cdk3s apply, which asks Proxmox. Or see in Proxmox that the VMID is free or still $hostname's," \
			"and set operations.discardData: [$node] [cdk3s:needs-consent $node]"
}

# An existing machine that is only off would come back as a Node that nobody manages.
require_reachable() {
	[ -n "$(value rejoins)" ] || shows_own_key ||
		fail "it does not answer with its host key, so k3s and the cluster's token would stay on it." \
			"Nothing was changed. Start it. If it is dead or was reinstalled," \
			"set operations.discardData: [$node] [cdk3s:needs-consent $node]"
}

require_consent() {
	[ -z "$(value discards-data)" ] || return 0
	read_data || { within 60 read_data && read_data; } ||
		fail "cannot read from the Kubernetes API which data it holds. Nothing was changed. Apply again"
	on_disks=${answer#"$(value run) "}
	if [ "$on_disks" = "$answer" ]; then
		! has_departed || return 0
		# What it said earlier still counts.
		on_disks="$(value data-disks);${answer#* };$reported"
	fi
	# A snapshot of which this controller has a copy is no loss.
	copies=$(saved_snapshots | awk '{ print "the saved snapshot " $1 }')
	losses=$(printf '%s\n' "$on_disks" "$volumes" | tr ';' '\n' | grep -vxF -e "$copies" |
		awk 'NF && !seen[$0]++ { printf "%s%s", comma, $0; comma = ", " }')
	[ -z "$losses" ] || [ -z "$(value existing)" ] ||
		fail "the cluster would lose $losses, whose files stay on the machine. Nothing was changed." \
			"To agree, set operations.discardData: [$node] [cdk3s:needs-consent $node]"
	case $losses in
	*'the saved snapshot '*) remedy='cdk3s apply copies saved snapshots to the controllers that stay. Or to' ;;
	*) remedy=To ;;
	esac
	[ -z "$losses" ] ||
		fail "its VM would take along $losses. Nothing was changed." \
			"$remedy let all that go, set operations.discardData: [$node] [cdk3s:needs-consent $node]"
	[ "${answer%% *}" != "$(value run)" ] || return 0
	[ -z "$(value existing)" ] || require_reachable
	[ -n "$(value existing)" ] || [ -z "$(value needs-presence)$(value unproved)" ] || require_presence
}
