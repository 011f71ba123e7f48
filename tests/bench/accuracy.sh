#!/bin/bash
# Usage: tests/bench/accuracy.sh
#
# The share of a cgroup's true CPU that each accountant reports, and what the three that can stay on
# cost beside 2,000 idle processes. Each runs in a pid namespace of its own.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
export SCRATCH WORK

# isolated SCRIPT ARGUMENT...: all that the script leaves running ends with it.
isolated() {
	unshare -pf --mount-proc bash -c "mount -t tmpfs none /run; mount -t tmpfs none /var/cache
		. '$TOP/tests/bench/observers.sh'; $1" bash "${@:2}"
}

share() {
	local seconds

	WORK=$(fresh_cgroup)
	# shellcheck disable=SC2016 # for the inner shell
	seconds=$(isolated '"$@"; await_orphans' "observe_$1" in-cgroup "$WORK" "${@:2}")
	calc %.2f%% "1e8 * $seconds / $(cgroup_cpu_us "$WORK")"
}

printf '%-18s %18s %18s %18s\n' tool '5,000 of 1 ms' 'daemon outlives' 'SIGCHLD ignored'
for tool in time perf_stat acct atop process_exporter ptally; do
	printf '%-18s %18s %18s %18s\n' "${tool/_/ }" "$(share "$tool" storm fork 5000 1)" \
		"$(share "$tool" sh -c '(burn 2000 &); burn 500')" "$(share "$tool" storm unwaited 100 30)"
done

printf '\n%s\n' 'Share of a core beside 2,000 idle processes, sampling each second for 20 s:'
for start in 'ptally record --all -o /dev/null' 'atop -w /run/atop.raw 1' process-exporter; do
	WORK=$(fresh_cgroup)
	# shellcheck disable=SC2016 # for the inner shell
	used_us=$(isolated 'for _ in {1..2000}; do linger & done
		if [[ $1 == process-exporter ]]; then start_exporter in-cgroup "$WORK"
		else in-cgroup "$WORK" $1 2>/dev/null & fi >/dev/null
		used() { awk "/^usage_usec/ { print \$2 }" "$WORK/cpu.stat"; }
		sleep 3; before=$(used); sleep 20; echo $(($(used) - before))' "$start")
	printf '%-18s %s\n' "${start%% *}" "$(calc %.3f%% "$used_us / 200000")"
done
