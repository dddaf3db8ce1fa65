# shellcheck shell=sh
# On a controller, for the command: notes which VMs a replace is to rebuild, so
# that a run that was cut off can go on. No Node could hold this, as each goes.
. kube.sh

insist annotate namespace kube-system --overwrite "cdk3s.io/replacing=$(value machines)"
