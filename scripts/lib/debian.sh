# shellcheck shell=bash
# Sourced by the scripts that unpack Debian 12's packages into the cache, without root.

# shellcheck disable=SC2034 # used by the scripts that source this file
cache=${PTALLY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ptally}
apt_options=()

# use_private_apt DIRECTORY ARCHITECTURE [SUITE]: reads Debian 12's lists, or that suite's, on the
# side, and points apt_options at them. To that apt, nothing is installed.
use_private_apt() {
	local dir=$1/apt mirror=${PTALLY_DEBIAN_MIRROR:-http://deb.debian.org}
	local how="arch=$2 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"

	mkdir -p "$dir/lists/partial" "$dir/cache/archives/partial" "$dir/parts"
	touch "$dir/status"
	printf 'deb [%s] %s main\n' "$how" "$mirror/debian bookworm" \
		"$how" "$mirror/debian-security bookworm-security" >"$dir/sources.list"
	[[ -z ${3:-} ]] || echo "deb [$how] $mirror/debian $3 main" >"$dir/sources.list"
	apt_options=(-o "Dir::Etc::SourceList=$dir/sources.list" -o "Dir::Etc::SourceParts=$dir/parts"
		-o "Dir::State::Lists=$dir/lists" -o "Dir::State::Status=$dir/status"
		-o "Dir::Cache=$dir/cache" -o "APT::Sandbox::User=$(id -un)"
		-o "APT::Architecture=$2" -o "APT::Architectures=$2")
	apt-get "${apt_options[@]}" -qq update >&2
}
