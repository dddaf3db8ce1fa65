#!/bin/sh
# The guest's first process: shows it its hardware, then becomes systemd.
set -eu
mount --bind /opt/lab/firmware/cpuinfo /proc/cpuinfo
mount --bind /opt/lab/firmware/meminfo /proc/meminfo
mkdir -p /var/lib/cloud/seed
ln -sfn /opt/lab/firmware/seed /var/lib/cloud/seed/nocloud
sh /usr/lib/lab/drives.sh
# In a container, systemd skips the lines of fstab that name a device.
mount --all --options X-mount.mkdir || true
exec /lib/systemd/systemd --unit=multi-user.target --show-status=error
