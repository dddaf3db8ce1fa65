# shellcheck shell=sh
# On each controller in turn: its version, settings, add-ons, labels and taints.
. service.sh
. labels.sh

snapshot_before_upgrade() {
	from=$(installed_version)
	[ "$from" != "$(value version)" ] && [ -d "$data/server/db/etcd/member/wal" ] || return 0
	# Only the first controller to be upgraded sees the cluster as it was.
	! kube get nodes -l node-role.kubernetes.io/etcd -o 'jsonpath={..kubeletVersion}' | grep -qF "$(value version)" || return 0
	say "taking a snapshot"
	k3s etcd-snapshot save --name "before-upgrade-from-$(printf '%s' "$from" | tr + -)" >"$state/snapshot.log" 2>&1 && return
	tail -n 25 "$state/snapshot.log"
	fail "the snapshot failed, so nothing was upgraded. Check the backups section"
}

# k3s prunes what a file no longer holds, but ignores a file that is gone.
set_addons() {
	manifests=$data/server/manifests
	for name in $(names addon); do put "addon/$name" "$manifests/$name.yaml"; done
	for name in $(names encoded-addon); do
		(values="decoded $(value "encoded-addon/$name")" && put decoded "$manifests/$name.yaml")
	done
	# After a restore, the cluster may have add-ons that no controller has a file for.
	known=$(within 60 kube -n kube-system get addons.k3s.cattle.io -o name 2>/dev/null) || fail "cannot list the add-ons"
	for name in $(printf '%s\n' "$known" "$manifests"/*.yaml | sed -n 's|^.*/\(cdk3s-[^.]*\).*|\1|p' | sort -u); do
		{ names addon && names encoded-addon; } | grep -qxF "$name" && continue
		[ "$(cat "$manifests/$name.yaml" 2>/dev/null)" != '# removed' ] || continue
		say "removing $name"
		echo '# removed' >"$manifests/$name.yaml"
	done
}

recall
if ! is_current; then
	require_restart_is_safe
	snapshot_before_upgrade
fi
# At its start k3s applies every file, which must not undo what another controller has applied.
set_addons
is_current || launch
install_downloads
must_read_node "$hostname"
set_labels_and_taints
say "up to date"
