# shellcheck shell=bash
# Sourced by the tests here: a scratch directory, and cases that are counted.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/lib/common.sh"

SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
chmod 755 "$SCRATCH"
cd "$SCRATCH" || exit
passed=0 failed=0

# check FUNCTION [ARGUMENT]...: runs it in a subshell that ends at the first failing command.
check() {
	local status

	set +e
	(
		set -e
		"$@"
	)
	status=$?
	set -e
	if ((status == 0)); then
		echo "ok   $*"
		passed=$((passed + 1))
	else
		echo "FAIL $*"
		failed=$((failed + 1))
	fi
}

# same EXPECTED ACTUAL
same() {
	[[ -n $1 ]] || die "nothing to compare with"
	diff <(echo "$1") <(echo "$2")
}

# has TEXT PART
has() {
	[[ $1 == *"$2"* ]] || die "'$2' is not in: ${1:0:2000}"
}

has_no() {
	[[ $1 != *"$2"* ]] || die "'$2' is in: ${1:0:2000}"
}

# The commands, as --help lists them.
listed_commands() {
	"$BUILD_DIR/ptally" --help | sed -n '/^Example:/q; s/^  \([a-z-]*\) .*/\1/p'
}

finish() {
	echo "$passed passed, $failed failed"
	((passed > 0 && failed == 0))
}
