# shellcheck shell=sh
# On a controller: the command gives its turn back.
. turns.sh

end_turn
