# shellcheck shell=sh
# On the controllers that nodes leave through, first in a destroy: lets every
# node go without a drain. The prepare step takes the mark away again.
. base.sh

! is_foreign || fail "$here belongs to another cluster than the one in the Terraform state. To destroy this state's VMs and leave that cluster alone, set operations.abandon: true"
mkdir -p "$state"
touch "$state/teardown"
