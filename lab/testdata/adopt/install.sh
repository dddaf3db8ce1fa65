#!/bin/sh
# install.sh ROLE ADDRESS TOKEN lays k3s out as upstream's installer does: the
# flags in the unit, and the token in a file beside it. A server uses SQLite,
# unless a config.yaml beside this script says otherwise.
set -eu
# The status 2 stands for warnings.
cloud-init status --wait || [ $? = 2 ]
[ ! -f config.yaml ] || install -D -m 600 config.yaml /etc/rancher/k3s/config.yaml
curl -fsSL -o /usr/local/bin/k3s https://github.com/k3s-io/k3s/releases/download/v1.36.2%2Bk3s1/k3s
chmod 755 /usr/local/bin/k3s
ln -s k3s /usr/local/bin/kubectl

unit=k3s url='' flags="'--disable' 'traefik' '--tls-san' 'api.example.org'"
[ "$1" = server ] || unit=k3s-agent url="K3S_URL='https://192.0.2.30:6443'" flags="'--node-label' 'installed=by-hand'"
file=/etc/systemd/system/$unit.service
(umask 077 && printf "K3S_TOKEN='%s'\n%s\n" "$3" "$url" >"$file.env")
cat >"$file" <<UNIT
[Unit]
Description=Lightweight Kubernetes
Wants=network-online.target
After=network-online.target

[Install]
WantedBy=multi-user.target

[Service]
Type=notify
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-$file.env
KillMode=process
Delegate=yes
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStart=/usr/local/bin/k3s \\
    $1 \\
	'--node-ip' '$2' $flags
UNIT
systemctl enable --now "$unit"
