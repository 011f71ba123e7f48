# shellcheck shell=bash
# Sourced by the tests of findings. Each case records a job, applies the remedy, and records it again.
#
# These tests run beside others. So the jobs mostly sleep, and a gain in CPU-bound work is read from
# CPU time or from the span, which both leave out the wait for a CPU.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "${BASH_SOURCE[0]}")/check.sh"
# shellcheck source=tests/tools/lib/graphs.sh
. "$TOP/tests/tools/lib/graphs.sh"

use_system_toolchains

# project [LINE]...: enters a new directory with that Makefile. `./job SECONDS OUTPUT [INPUT]...`
# sleeps, and then makes the output from the inputs.
project() {
	cd "$(mktemp -d "$SCRATCH/XXXXXX")" || return
	printf '%s\n' "$@" >Makefile
	cat >job <<-'END'
		#!/bin/sh
		sleep "$1" && output=$2 && shift 2 && { echo made; cat /dev/null "$@"; } >"$output"
	END
	chmod +x job
}

# record NAME [OPTION]... -- COMMAND...: leaves NAME.ptally, and its report in NAME.json.
record() {
	ptally run --quiet -o "$1.ptally" "${@:2}" >/dev/null
	ptally report --format json "$1.ptally" >"$1.json"
}

# finding NAME KIND [FILTER]: prints the finding's words, or what the jq filter makes of it.
finding() {
	jq -er --arg kind "$2" ".findings[] | select(.kind == \$kind) |
		${3:-[.summary, .remedy, .evidence[].text] | join(\" \")}" "$1.json" ||
		die "$1 has no $2 finding: $(ptally report "$1.ptally")"
}

# lacks NAME KIND...
lacks() {
	local kind

	for kind in "${@:2}"; do
		jq -e --arg kind "$kind" 'all(.findings[]; .kind != $kind)' "$1.json" >/dev/null ||
			die "$1 has a $kind finding: $(ptally report --full "$1.ptally")"
	done
}

# remedy_gains KIND FIGURE [PROMISE]: from `before` to `after`, the finding has gone, and the
# report's figure has fallen by at least half of what the finding promised.
remedy_gains() {
	local promised gained

	promised=$(finding before "$1" "${3:-.stake_ns}")
	gained=$(($(jq "$2" before.json) - $(jq "$2" after.json)))
	((promised > 0 && gained >= promised / 2)) || die "$1 promised $promised ns; the gain was $gained ns"
	lacks after "$1"
}
