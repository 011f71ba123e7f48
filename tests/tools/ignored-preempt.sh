#!/bin/bash
# Debian's 7.3 ignores preempt=none, so ptally leaves out its entry programs and the kernel skips
# hooks. The free hook must still read every thread's counters.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

skipped_hooks_leave_no_task_unsettled() {
	local report

	report=$("$TOP/scripts/guest" --append preempt=none 7.3 sh -c \
		'ptally run --quiet -o storm.ptally -- storm fork 200 0 6 >/dev/null 2>&1 &&
		ptally report --format json storm.ptally 2>/dev/null')
	same true "$(jq '.loss.skipped_hooks > 0' <<<"$report")"
	same 0 "$(jq .loss.unsettled_tasks <<<"$report")"
}

check skipped_hooks_leave_no_task_unsettled
finish
