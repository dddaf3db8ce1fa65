# shellcheck shell=sh
# On a controller: the command takes the turn that workers take in an apply.
# Nothing else restarts or leaves while it is held.
. turns.sh

[ -z "$(value cluster)" ] || require_own_cluster
# While the API is away, a turn that is held cannot be seen.
if ! within "$ready_timeout" turns >/dev/null || ! await_commands || ! leaving=$(within 60 turns leave) || ! held=$(turns); then
	fail "the Kubernetes API on $here does not answer"
fi
busy=$(printf '%s\n' "$held" "$leaving" | awk -v oldest=$(($(date +%s) - $(value turn-timeout))) '$5 == "working" && $4 > oldest { print $2; exit }')
[ -z "$busy" ] || fail "not started, because an apply is working on $busy, or was cut off there. Wait for it, or run cdk3s apply"
printf '%s\n' "$held" | while read -r turn _ _ since turn_state; do
	[ -z "$turn" ] || { [ "$turn_state" = held ] && is_renewed "$since"; } || insist -n kube-system delete configmap "$turn" --ignore-not-found
done
create_turn 1 held || fail "not started, because an apply or another command has just taken the turn. Run this again"
