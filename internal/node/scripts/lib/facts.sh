# shellcheck shell=sh
# Printing what a machine holds, one fact a line.

fact() { printf '%s %s\n' "$1" "$2"; }
# words NAME FILE... and holds NAME COMMAND... start few processes, since every node runs this in every plan.
words() {
	printf '%s' "$1"
	shift
	for file; do [ ! -r "$file" ] || while read -r line || [ -n "$line" ]; do printf ' %s' "$line"; done <"$file"; done
	echo
}
holds() {
	name=$1
	shift
	if "$@" >/dev/null 2>&1; then fact "$name" true; else fact "$name" ''; fi
}
