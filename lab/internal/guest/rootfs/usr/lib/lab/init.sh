#!/bin/sh
# The guest's first process: shows it its hardware, then becomes systemd.
set -eu
mount --bind /opt/lab/firmware/cpuinfo /proc/cpuinfo
mount --bind /opt/lab/firmware/meminfo /proc/meminfo
mkdir -p /var/lib/cloud/seed
ln -sfn /opt/lab/firmware/seed /var/lib/cloud/seed/nocloud
sh /usr/lib/lab/drives.sh
exec /lib/systemd/systemd --unit=multi-user.target --show-status=error
