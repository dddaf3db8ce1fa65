# shellcheck shell=sh
# On a worker whose host key has shown that it is ours, for cdk3s status: the few
# facts that it needs of inspect's, at a fraction of the processes. It changes nothing.
. facts.sh

here=$(uname -n)
fact name "${here%%.*}"
words cards /sys/class/net/*/address
holds active systemctl is-active -q k3s-agent
