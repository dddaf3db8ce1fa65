# shellcheck shell=sh
# On each controller in turn: its version, settings, add-ons, labels and taints.
. service.sh
. labels.sh
. drain.sh
. turns.sh

# k3s prunes what a file no longer holds, but ignores a file that is gone.
set_addons() {
	manifests=$data/server/manifests
	for name in $(names addon); do
		# While any controller runs servicelb, kube-vip must not serve Services.
		[ "$name" != cdk3s-kube-vip ] || [ -z "$(value load-balancer-range)" ] || continue
		put "addon/$name" "$manifests/$name.yaml"
	done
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
is_current || await_commands
is_current || require_restart_is_safe
# At its start k3s applies every file, which must not undo what another controller has applied.
set_addons
is_current || launch
install_downloads
must_read_node "$hostname"
set_labels_and_taints
# A departure that was interrupted and then undone leaves its cordon.
[ -z "$node_cordoned" ] || uncordon
insist annotate node "$hostname" --overwrite "cdk3s.io/confirmed=$(value attempt)"
say "up to date"
