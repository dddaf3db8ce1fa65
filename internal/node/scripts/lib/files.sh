# shellcheck shell=sh
# The files of the os section. They come in two sets: os-file, which is written at
# once, and k3s-file, which is written with k3s's settings.
. base.sh

# names FOLDER lists the values whose name starts with FOLDER/.
names() { printf '%s\n' "$values" | sed -n "s|^$1/\([^ ]*\) .*|\1|p"; }

# Their names are their paths below this.
root=${etc%etc/*}

is_our_file() { cat "$state/os-file" "$state/k3s-file" 2>/dev/null | grep -qxF "$1"; }

# write_file SET NAME records it before it writes, so that no kill makes ours pass for an original.
write_file() {
	target=$root$2
	[ ! -d "$target" ] || fail "$target is a folder, so os.files cannot write it"
	if ! is_our_file "$2" && { [ -e "$target" ] || [ -L "$target" ]; }; then
		mkdir -p "$state/originals/$2"
		cp -a "$target" "$state/originals/$2/file"
	fi
	grep -qxF "$2" "$state/$1" || echo "$2" >>"$state/$1"
	(umask 022 && mkdir -p "${target%/*}")
	header=$(value "$1/$2" | head -n 1)
	case $header in
	*base64) value "$1/$2" | tail -n +2 | base64 -d ;;
	*) value "$1/$2" | tail -n +2 ;;
	esac >"${target%/*}/.cdk3s-new"
	chmod "${header% *}" "${target%/*}/.cdk3s-new"
	mv "${target%/*}/.cdk3s-new" "$target"
}

remove_file() {
	say "removing $root$1"
	if [ -d "$state/originals/$1" ]; then
		cp -a --remove-destination "$state/originals/$1/file" "$root$1"
	else
		rm -f "$root$1"
	fi
}

# write_files SET OTHER leaves alone a file that has moved to the other set.
write_files() {
	[ -n "$(names "$1")" ] || [ -e "$state/$1" ] || return 0
	touch "$state/$1"
	for name in $(names "$1"); do write_file "$1" "$name"; done
	while read -r name; do
		[ -n "$name" ] && ! names "$1" | grep -qxF "$name" || continue
		if ! names "$2" | grep -qxF "$name"; then
			grep -qsxF "$name" "$state/$2" || remove_file "$name"
		elif ! grep -qsxF "$name" "$state/$2"; then
			echo "$name" >>"$state/$2"
		fi
	done <"$state/$1"
	record "$1" "$(names "$1")"
}
