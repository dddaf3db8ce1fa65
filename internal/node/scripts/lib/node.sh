# shellcheck shell=sh
# All that happens on a node before k3s is touched: checks first, then writes.
. service.sh
. keys.sh
. disks.sh
. host.sh
. os.sh
. existing.sh

cloud_init_is_over() {
	! command -v cloud-init >/dev/null || [ -f /run/cloud-init/result.json ] || [ ! -f /run/cloud-init/status.json ]
}

# Its outcome is not checked: common templates end in "error" over trifles.
await_cloud_init() {
	cloud_init_is_over && return
	say "waiting for cloud-init"
	within "$ready_timeout" cloud_init_is_over ||
		fail "cloud-init did not finish within $ready_timeout s. See /var/log/cloud-init-output.log"
	here=$(short_name)
}

# is_unclaimed: k3s runs here, and cdk3s did not put it there.
is_unclaimed() { [ ! -s "$state/cluster" ] && { has_datastore || [ -f "$data/agent/kubelet.kubeconfig" ]; }; }

check_identity() {
	[ -z "$(value existing)" ] || require_fit
	is_here ||
		fail "the machine at $(value address) is called $here. Nothing was changed on it." \
			"Give the node a free address, or set its hostname"
	if is_foreign && [ -n "$(value adopted)" ]; then
		fail "the running token is another one. Nothing was changed." \
			"Set adopted.tokenVariable, and give that variable the content of $data/server/token"
	fi
	if is_foreign || { is_unclaimed && [ -z "$(value adopted)" ]; }; then
		fail "this machine belongs to another cluster than the one in the Terraform state. Nothing was changed on it." \
			"Use that cluster's state, or see cdk3s adopt"
	fi
	require_own_machine
}

check_adoptable() {
	must_read_version
	[ "$running" = "$(value version)" ] ||
		fail "it runs k3s $running. Nothing was changed. Set k3s.version: $running, and upgrade in a later apply"
	[ "$unit" != k3s ] || has_datastore ||
		fail "k3s runs here as an agent or on an external datastore. Nothing was changed." \
			"If it is an agent, start again from the state as it was before this apply, with cdk3s adopt --controllers"
	[ "$unit" = k3s ] || ! has_datastore ||
		fail "k3s runs here as a server. Nothing was changed." \
			"Start again from the state as it was before this apply, with cdk3s adopt --controllers"
	within 30 is_healthy ||
		fail "k3s is installed here, but the Node $hostname is not Ready. Nothing was changed." \
			"Repair it, or list $node in operations.skip"
}

# With nothing of its own to set, the description is true of the node as it runs.
claim() {
	say "taking over the running k3s"
	record applied 'settings YWRvcHRlZA=='
	[ -z "$(value as-is)" ] || record revision "$(value version) $(value settings)"
	record cluster "$(value cluster)"
}

# write_systemd_file NAME takes the text from its input.
write_systemd_file() { write_public "/etc/systemd/system/$1" "$(cat)"; }

# An adopted unit may carry flags, so it stays.
write_unit() {
	role=agent
	[ "$unit" != k3s ] || role=server
	units=/etc/systemd/system
	! grep -qsx User=root "$units/$unit.service.d/cdk3s.conf" ||
		[ "$(systemctl show --value -p NeedDaemonReload "$unit")" != no ] || return 0
	[ -f "$units/$unit.service" ] || write_systemd_file "$unit.service" <<-UNIT
		[Unit]
		Description=k3s $role
		Wants=network-online.target
		After=network-online.target
		[Service]
		Type=notify
		ExecStartPre=-/sbin/modprobe -qa br_netfilter overlay
		ExecStart=/usr/local/bin/k3s $role
		EnvironmentFile=-$units/$unit.service.env
		Restart=always
		RestartSec=5s
		TimeoutStartSec=0
		KillMode=process
		Delegate=yes
		LimitNOFILE=1048576
		LimitNPROC=infinity
		TasksMax=infinity
		[Install]
		WantedBy=multi-user.target
	UNIT
	# Left alone, a member that was removed from etcd would join again. Only a unit
	# that names its user gets a $HOME.
	write_systemd_file "$unit.service.d/cdk3s.conf" <<-UNIT
		[Service]
		EnvironmentFile=-$etc/cdk3s/environment
		ExecStartPre=/usr/bin/test ! -e $data/server/db/etcd/tombstone
		User=root
	UNIT
	systemctl daemon-reload
}

# The service is stopped while its script changes, so that a rerun after a kill starts it anew.
keep_reporting_disks() {
	[ -n "$(value reports-disks)" ] || return 0
	script=$(printf "values='%s'\n" "$(printf '%s\n' "$values" | grep -E '^(disk-count|hostname|runs-on) ')" &&
		value script/report-disks)
	if systemctl is-active -q cdk3s-disks; then
		! has_record report-disks "$script" || return 0
		systemctl stop cdk3s-disks
	fi
	record report-disks "$script"
	write_systemd_file cdk3s-disks.service <<-UNIT
		[Unit]
		Description=Tells the Kubernetes API which disks this VM has
		[Service]
		ExecStart=/bin/sh $state/report-disks
		User=root
		Restart=always
		RestartSec=60s
		[Install]
		WantedBy=multi-user.target
	UNIT
	systemctl -q enable --now cdk3s-disks
}

check_node() {
	receive
	await_cloud_init
	check_identity
	! is_unclaimed || check_adoptable
	check_disk_order "$(value disks)"
	warn_of_host
}

prepare_node() {
	open_records
	! is_unclaimed || claim
	[ -z "$(value existing)" ] || { note_existing && record cluster "$(value cluster)"; }
	set_keys
	set_disks
	note_disks
	(umask 022 && mkdir -p "$etc" "$data")
	set_os
	download
	write_unit
	keep_reporting_disks
	# k3s reads taints only when it registers, so they need no restart.
	taints_file=$etc/config.yaml.d/55-cdk3s-taints.yaml
	mkdir -p "${taints_file%/*}"
	rm -f "$taints_file"
	[ -z "$(value taints)" ] || write_whole "$taints_file" "node-taint+: [\"$(value taints | sed 's/ /", "/g')\"]"
}

# set_things names all that a step sets beside k3s and its add-ons, whose records hold their texts.
set_things() {
	for name in $(names os-file) etc/modules-load.d/cdk3s.conf etc/sysctl.d/zz-cdk3s.conf \
		etc/rancher/k3s/config.yaml.d/10-cdk3s-snapshots.yaml; do echo "os-file/$name"; done
	for name in $(value os-packages); do echo "package/$name"; done
	for name in $(value os-modules); do echo "module/$name"; done
	for name in $(value os-sysctls | cut -d' ' -f1); do is_set_by_k3s "$name" || echo "sysctl/$name"; done
	for name in $(value disks | cut -d' ' -f2); do echo "mount/$name"; done
	[ ! -e "$state/keys-listed" ] || sed 's|^|key/|' "$state/keys"
	[ ! -e "$state/revoked" ] || echo revoked-keys
}

take_readings() {
	record readings "$(for thing in $(set_things); do reading "$thing"; done)"
	record digests "$(value digests)"
}
