# shellcheck shell=sh
# On an existing machine that has left: takes off what cdk3s has put there. It is kept on the machine as
# $state/uninstall, and gets no values. The records go last, so it can run again after any failure.
. existing.sh
. keys.sh
. os.sh

hostname=$here step=uninstall values='' unit=k3s-agent
units=/etc/systemd/system

exec 8>/run/cdk3s-node.lock
flock 8

# A link is the owner's. It is followed only to a folder that was empty when the machine joined.
find_doomed() {
	doomed=
	for folder in $k3s_folders /run/k3s /run/flannel /var/log/pods /var/lib/cni/flannel /var/lib/cni/networks/cbr0; do
		if [ ! -L "$folder" ] || grep -qsxF "$(readlink -m "$folder")" "$state/found-empty"; then
			doomed="${doomed:+$doomed }$folder"
		else
			say "WARNING: $folder is a link, so what k3s has put there stays"
		fi
	done
}

remove_if_empty() { find "$1" -maxdepth 0 -type d -empty -delete 2>/dev/null || true; }

# The unit's end leaves its containers running. Without systemd's cgroup driver, they are in no slice.
stop_k3s() {
	[ ! -e "$units/$unit.service" ] || systemctl -q disable --now "$unit"
	for group in "$unit" kubepods.slice; do systemctl kill -s KILL "$group" 2>/dev/null || true; done
	[ ! -e /sys/fs/cgroup/kubepods/cgroup.kill ] || echo 1 >/sys/fs/cgroup/kubepods/cgroup.kill
}

# unmount_all succeeds once it finds nothing mounted below the folders that go.
unmount_all() {
	mounts=$(findmnt -lnu -o TARGET) || return 1
	mounts=$(for folder in $doomed; do
		printf '%s\n' "$mounts" | awk -v start="$(readlink -m "$folder")/" 'index($0, start) == 1'
	done | sort -r)
	[ -n "$mounts" ] || return 0
	printf '%s\n' "$mounts" | while read -r mount; do umount "$mount" 2>/dev/null || true; done
	return 1
}

# our_chains RULES. Podman and nerdctl publish ports as pods do, and only the network's name tells them apart.
our_chains() {
	printf '%s\n' KUBE- FLANNEL flanneld CILIUM
	printf '%s\n' "$1" | sed -En 's/.*dnat name: ."(cbr0|cilium|k8s-pod-network).".* -j (CNI-DN-[0-9a-f]+)$/\2/p'
}

# Left in place, the rules for Services would take ports away from the machine's own programs.
remove_network() {
	for link in cni0 flannel.1 flannel-v6.1 flannel-wg flannel-wg-v6 kube-ipvs0 cilium_host cilium_vxlan; do
		[ ! -e "/sys/class/net/$link" ] || ip link delete "$link"
	done
	# k3s brings these programs, for a machine that has none.
	PATH=$PATH:$data/data/current/bin/aux
	for tables in iptables ip6tables; do
		rules=$("$tables-save" 2>/dev/null) || continue
		ours=$(our_chains "$rules")
		printf '%s\n' "$rules" | grep -qF "$ours" || continue
		printf '%s\n' "$rules" | grep -vF "$ours" | "$tables-restore" ||
			say "WARNING: the cluster's rules stay in $tables until the next boot"
	done
}

# Cilium has renamed the files of the owner's own networks.
remove_cilium_files() {
	rm -f /etc/cni/net.d/05-cilium.conflist /etc/sysctl.d/99-zzz-override_cilium.conf
	for file in /etc/cni/net.d/*.cilium_bak; do
		[ ! -e "$file" ] || is_there "${file%.*}" || mv "$file" "${file%.*}"
	done
}

# The volumes of local-path are in $data/storage, which stays.
remove_k3s() {
	stop_k3s
	find_doomed
	within 30 unmount_all ||
		fail "something stays mounted in one of $doomed, and could be deleted with it, so they all stay." \
			"Unmount it, and run: sudo sh $state/uninstall"
	remove_network
	remove_cilium_files
	find /var/log/containers -lname '/var/log/pods/*' -delete 2>/dev/null || true
	for folder in $doomed; do
		each_in "$folder" -exec rm -rf {} +
		remove_if_empty "$folder"
	done
	for link in kubectl crictl ctr; do
		[ "$(readlink "/usr/local/bin/$link")" != k3s ] || rm "/usr/local/bin/$link"
	done
	# A kill may have left a file under its working name, with the token in it.
	for file in /usr/local/bin/k3s "$units/$unit.service" "$units/$unit.service.d/cdk3s.conf"; do
		rm -f "$file" "$file.new"
	done
	rm -f "$etc"/config.yaml.d/[0-9][0-9]-cdk3s*.yaml* "$etc/config.yaml.d/.cdk3s-new" /var/lib/cni/results/cbr0-*
	systemctl daemon-reload
}

# The owner may have edited sshd's main file since, so only our lines go.
remove_sshd_settings() {
	rm -f /etc/ssh/sshd_config.d/00-cdk3s.conf
	settings=/etc/ssh/sshd_config
	grep -qF cdk3s_host_key "$settings" || return 0
	cp -p "$settings" "$settings.new"
	awk 'NR == FNR { ours[$0]++; next } ours[$0]-- <= 0' "$state/sshd-lines" "$settings" >"$settings.new"
	mv "$settings.new" "$settings"
}

remove_files() {
	cat "$@" 2>/dev/null | sort -u | while read -r name; do [ -z "$name" ] || remove_file "$name"; done
}

say "taking k3s off this machine"
# Without that record, the machine has only had its first contact.
[ ! -s "$state/cluster" ] || remove_k3s
load_modules
set_sysctls
remove_files "$state/os-file" "$state/k3s-file"
[ ! -e "$state/keys-added" ] || take_out_keys <"$state/keys-added"
# No step can log in once the host key has gone, so the secrets go before it.
rm -f "$state/applied" "$state/environment"
remove_sshd_settings
remove_files "$state/own-file" >/dev/null
reload_sshd || say "WARNING: sshd shows the cluster's host key until it restarts"
for folder in "$units/$unit.service.d" "$etc/config.yaml.d" "$etc/cdk3s" "$etc" /etc/rancher/node /etc/rancher \
	"$data" /var/lib/rancher; do
	remove_if_empty "$folder"
done
rm -rf "$state"
say "done"
