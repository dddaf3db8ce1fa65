# shellcheck shell=sh
# On the controllers that nodes leave through, first in a destroy: lets every
# node go without a drain in this run. The prepare step takes the mark away again.
. base.sh

require_own_cluster
open_records
record teardown "$(value run)"
