#!/bin/bash
# Usage: tests/bench/storm.sh [EXECS [ROUNDS]]
#
# What each tracer costs while a tiny program is executed EXECS times. Each round runs every tracer
# once, so that ratios compare neighbours in time. The peers' output is thrown away.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
execs=${1:-10000} rounds=${2:-5}
tracers=(none ptally execsnoop+exitsnoop bpftrace forkstat acct perf-record strace)

# Starts a tracer in the cgroup $tracer, or sets $wrapper for one that must start the workload.
start_tracer() {
	local start=(with-bpf-stats "$SCRATCH/hooks" in-cgroup "$tracer" "${WITH_TRACEFS[@]}")

	wrapper=(in-cgroup "$work")
	echo 0 >"$SCRATCH/hooks"
	case $1 in
	ptally) "${start[@]}" ptally record --cgroup "$work" -o "$SCRATCH/out" 2>/dev/null & ;;
	execsnoop+exitsnoop) "${start[@]}" sh -c 'execsnoop & exitsnoop' &>/dev/null & ;;
	bpftrace)
		"${start[@]}" bpftrace -e 'tracepoint:sched:sched_process_exec,
			tracepoint:sched:sched_process_exit { printf("%d %s\n", pid, comm); }' &>/dev/null &
		;;
	forkstat) "${start[@]}" forkstat -e fork,exec,exit &>/dev/null & ;;
	acct)
		: >"$SCRATCH/out"
		# shellcheck disable=SC2016 # for the inner shell
		wrapper=(unshare -pf sh -c 'accton "$0" >/dev/null && "$@"' "$SCRATCH/out" "${wrapper[@]}")
		;;
	perf-record)
		wrapper=(in-cgroup "$tracer" "${WITH_TRACEFS[@]}" perf record -q -o /dev/null
			-e 'sched:sched_process_fork,sched:sched_process_exec,sched:sched_process_exit'
			-- "${wrapper[@]}")
		;;
	strace)
		wrapper=(in-cgroup "$tracer" strace -f --seccomp-bpf -e trace=process -o /dev/null
			"${wrapper[@]}")
		;;
	esac
	[[ -z $(jobs -r) ]] || sleep 3
}

# Prints the tracer's CPU and the workload's wall time, in microseconds.
measure() {
	local tracer work wrapper before_us start_us wall_us

	tracer=$(fresh_cgroup) work=$(fresh_cgroup)
	start_tracer "$1"
	before_us=$(cgroup_cpu_us "$tracer") start_us=$(now_us)
	"${wrapper[@]}" storm exec "$execs"
	wall_us=$(($(now_us) - start_us))
	sleep 1
	local own_us=$(($(cgroup_cpu_us "$tracer") - before_us))

	[[ $1 == none || $1 == acct || $own_us -gt 0 ]] || die "$1 did not run"
	stop_cgroup "$tracer"
	wait
	[[ $1 != ptally ]] || cp "$SCRATCH/hooks.each" "$SCRATCH/programs"
	echo "$((own_us + $(<"$SCRATCH/hooks") / 1000)) $wall_us"
}

for ((round = 0; round < rounds; round++)); do
	for name in "${tracers[@]}"; do
		measure "$name" >>"$SCRATCH/$name.runs"
	done
done

# ratio TRACER OTHER FIELD
ratio() {
	paste "$SCRATCH/$1.runs" "$SCRATCH/$2.runs" | awk -v f="$3" '{ print $f / $(f + 2) }' | spread %.3f
}

echo "$execs execs, median and range of $rounds rounds"
printf '%-20s %-26s %-26s %s\n' tracer 'own and BPF CPU, us each' 'to execsnoop+exitsnoop' slowdown
for name in "${tracers[@]:1}"; do
	printf '%-20s %-26s %-26s %s\n' "$name" \
		"$(awk -v n="$execs" '{ print $1 / n }' "$SCRATCH/$name.runs" | spread %.1f)" \
		"$(ratio "$name" execsnoop+exitsnoop 1)" "$(ratio "$name" none 2)"
done
echo "The kernel's work for forkstat, acct, perf and strace shows only in the slowdown."
printf '\n%s\n' "ptally's programs in the last round:"
cat "$SCRATCH/programs"
