# shellcheck shell=bash
# Sourced by every script: strict mode, the top of the tree, the build directory, messages.

set -euo pipefail

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# BUILD goes to make as it was given; BUILD_DIR is the same directory as an absolute path.
export BUILD=${BUILD:-build}
# shellcheck disable=SC2034 # used by the scripts that source this file
BUILD_DIR=$(cd "$TOP" && realpath -m "$BUILD")

# An ordinary user's PATH lacks programs such as mke2fs.
export PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit "${FAILURE_STATUS:-1}"
}

# Prints the comment that opens the running script.
usage() {
	sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
}

# Prints the lines of list files, without comments and blank lines.
read_lists() {
	sed -e 's/[[:space:]]*#.*//' -e '/^$/d' "$@"
}

# Runs make at the top of the tree, on every core.
run_make() {
	make --no-print-directory -C "$TOP" -j"$(nproc)" "$@"
}
