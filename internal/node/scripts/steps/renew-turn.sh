# shellcheck shell=sh
# On a controller: the command shows that it still works in its turn.
. turns.sh

set_turn held
