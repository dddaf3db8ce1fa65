# shellcheck shell=sh
# Terraform works on nodes side by side, so they take turns through ConfigMaps:
# creating one is atomic across all controllers. $queue is "change" or "leave".
. kube.sh

queue=$(value queue)

# turns [QUEUE] prints each turn's ConfigMap, node, apply, start time and state.
turns() {
	kube -n kube-system get configmaps -l "cdk3s.io/queue=${1:-$queue}" \
		-o 'jsonpath={range .items[*]}{.metadata.name} {.data.node} {.data.run} {.data.since} {.data.state}{"\n"}{end}' 2>/dev/null
}

# The command renews a turn that it holds, so the turn of one that was killed runs out.
is_renewed() { [ $(($(date +%s) - $1)) -lt 45 ]; }

# With no API, no command is at work either.
no_command_works() {
	renewed=$(turns change | awk '$5 == "held" { print $4 }')
	[ -z "$renewed" ] || ! is_renewed "$renewed"
}

await_commands() {
	no_command_works && return
	say "waiting for a cdk3s restart, patch or maintenance"
	within "$(value turn-timeout)" no_command_works || fail "not started, because a cdk3s restart, patch or maintenance is still running"
}

list_turns() {
	held=$(within 60 turns) || fail "the Kubernetes API on $here does not answer"
}

own_held() { printf '%s\n' "$held" | awk -v name="$hostname" -v run="$(value run)" '$2 == name && ($5 != "held" || $3 == run) { print $1 }'; }
is_taken() { case $held in *"cdk3s-$queue-$1 "*) ;; *) return 1 ;; esac }

own_turn() {
	list_turns
	own_held
}

turn_data() { printf '{"node":"%s","run":"%s","since":"%s","state":"%s"}' "$hostname" "$(value run)" "$(date +%s)" "$1"; }

# mark_own STATE fails if no turn in $held is this node's.
mark_own() {
	turn=$(own_held)
	[ -n "$turn" ] && insist -n kube-system patch configmap "$turn" -p "{\"data\":$(turn_data "$1")}"
}

set_turn() {
	list_turns
	mark_own "$1" || true
}

end_turn() {
	turn=$(own_turn)
	[ -z "$turn" ] || insist -n kube-system delete configmap "$turn" --ignore-not-found
}

# A turn that an earlier apply left ends, unless its node is still down from it.
review_turn() {
	[ -n "$5" ] || fail "not started, because the turn in the ConfigMap kube-system/$1 cannot be read. If no other apply is running, delete it"
	[ "$5" != held ] || ! is_renewed "$4" || return 1
	if [ "$3" = "$(value run)" ]; then
		[ "$5" != failed ] || fail "not started, because $2 failed"
		[ $(($(date +%s) - $4)) -lt "$(value turn-timeout)" ] || fail "not started, because $2 never finished"
		return
	fi
	read_node "$2" || return 1
	if [ "$queue" = change ] && [ -n "$node_name" ] && [ "$node_ready" != True ] && ! value skip | grep -qxF "$2"; then
		[ $(($(date +%s) - waiting_since)) -lt 30 ] ||
			fail "not started, because $2 is still down from an earlier apply. Apply again once it is back; if it is dead, list it in operations.skip"
		return 1
	fi
	# A node that is still cordoned is about to resume its turn.
	[ -z "$node_cordoned" ] || [ $(($(date +%s) - waiting_since)) -ge 10 ] || return 1
	kube -n kube-system delete configmap "$1" --ignore-not-found >/dev/null
}

# create_turn SLOT STATE
create_turn() {
	printf '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"cdk3s-%s-%s","labels":{"cdk3s.io/queue":"%s"}},"data":%s}' \
		"$queue" "$1" "$queue" "$(turn_data "$2")" | kube -n kube-system create --validate=false -f - >/dev/null 2>&1
}

try_turn() {
	held=$(turns) || {
		must_read_node "$hostname"
		list_turns
	}
	# The answer to an earlier try may have been lost, or a killed apply's step got one.
	! mark_own working || return 0
	while read -r turn holder run since turn_state; do
		[ -z "$turn" ] || review_turn "$turn" "$holder" "$run" "$since" "$turn_state" || return 1
	done <<-HELD
		$held
	HELD
	for slot in $(seq "$1"); do
		! is_taken "$slot" || continue
		# After a lost answer, the next slot would be its second.
		create_turn "$slot" working
		return
	done
	return 1
}

# take_turn SLOTS waits until fewer than SLOTS nodes are being worked on.
take_turn() {
	list_turns
	! mark_own working || return 0
	waiting_since=$(date +%s)
	say "waiting for its turn"
	# Only the head of the queue polls.
	exec 7>"/run/cdk3s-$queue.lock"
	flock 7
	pauses=0
	until try_turn "$1"; do
		pause
		# One watch spares a dozen polls. It ends soon, as it sees no other slot and no failure.
		! is_taken 1 || kube -n kube-system wait --for=delete configmap "cdk3s-$queue-1" --timeout=4s >/dev/null 2>&1 || true
	done
	exec 7>&-
}
