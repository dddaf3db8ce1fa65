# shellcheck shell=sh
# Fetching a k3s release into $state/downloads, checked against its SHA-256.
. base.sh

installed_version() { k3s --version 2>/dev/null | sed -n 's/^k3s version \([^ ]*\).*/\1/p'; }

# must_read_version sets $running, where k3s is known to be installed.
must_read_version() {
	running=$(installed_version)
	[ -n "$running" ] ||
		fail "k3s has run here, but k3s --version names no version. Nothing was changed." \
			"Put that release back at /usr/local/bin/k3s, or rebuild the node"
}

# fetch FILE DESTINATION
fetch() (
	url=$(value download-url)/$(value version | sed 's/+/%2B/')/$1
	value file/cdk3s/environment >"$state/environment"
	set -a
	# shellcheck disable=SC1091
	. "$state/environment"
	for delay in 1 2 4 8 0; do
		code=$(curl -fsSL --connect-timeout 15 --speed-limit 1024 --speed-time 60 -w '%{http_code}' -o "$2" "$url") &&
			return
		[ "$code" != 404 ] || fail "$url does not exist. Check k3s.version and k3s.download.url"
		sleep "$delay"
	done
	fail "cannot download $url. Check the node's gateway, DNS and proxy"
)

# fetch_checked FILE DESTINATION
fetch_checked() {
	expected=$(awk -v file="$1" '$2 == file { print tolower($1) }' "$downloads/checksums")
	[ -n "$expected" ] || fail "there is no checksum for $1. If k3s.download.sha256 is set, add it there"
	say "downloading $1 $(value version)"
	fetch "$1" "$2.part"
	actual=$(sha256sum <"$2.part" | cut -d' ' -f1)
	if [ "$actual" != "$expected" ]; then
		rm -f "$2.part"
		fail "the checksum of $1 is $actual, not $expected. Nothing was installed"
	fi
	mv "$2.part" "$2"
}

download() {
	case $(uname -m) in
	x86_64) arch=amd64 binary=k3s ;;
	aarch64 | arm64) arch=arm64 binary=k3s-arm64 ;;
	*) fail "k3s is installed on amd64 and arm64 only, and this is $(uname -m)" ;;
	esac
	downloads=$state/downloads
	rm -rf "$downloads"
	mkdir "$downloads"
	wanted=
	[ "$(installed_version)" = "$(value version)" ] || wanted=$binary
	[ -z "$(value download-images)" ] || [ -f "$data/agent/images/cdk3s-$(value version).tar.zst" ] ||
		wanted="$wanted k3s-airgap-images-$arch.tar.zst"
	[ -n "$wanted" ] || return 0
	value checksums >"$downloads/checksums"
	[ -s "$downloads/checksums" ] || fetch "sha256sum-$arch.txt" "$downloads/checksums"
	for file in $wanted; do
		case $file in
		*.zst) fetch_checked "$file" "$downloads/images" ;;
		*) fetch_checked "$file" "$downloads/k3s" ;;
		esac
	done
}

install_downloads() {
	if [ -f "$state/downloads/k3s" ]; then
		for link in /usr/local/bin/kubectl /usr/local/bin/crictl /usr/local/bin/ctr; do
			command -v "${link##*/}" >/dev/null || [ -e "$link" ] || [ -L "$link" ] || ln -s k3s "$link"
		done
		install -m 755 "$state/downloads/k3s" /usr/local/bin/k3s.new
		mv /usr/local/bin/k3s.new /usr/local/bin/k3s
		# SELinux's policy gives the label by the file's name.
		[ ! -e /sys/fs/selinux/enforce ] || restorecon /usr/local/bin/k3s || say "WARNING: k3s has no SELinux label"
		rm "$state/downloads/k3s"
	fi
	if [ -f "$state/downloads/images" ]; then
		(umask 022 && mkdir -p "$data/agent/images")
		rm -f "$data"/agent/images/cdk3s-*.tar.zst
		mv "$state/downloads/images" "$data/agent/images/cdk3s-$(value version).tar.zst"
	fi
}
