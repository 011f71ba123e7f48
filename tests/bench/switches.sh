#!/bin/bash
# Usage: tests/bench/switches.sh [LOOPS [ROUNDS]]
#
# How much each tracer slows two processes that do nothing but wake each other on one CPU.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
loops=${1:-300000} rounds=${2:-7}
tracers=(none ptally ptally--states runqlat perf-sched-record)

# Prints the workload's CPU in microseconds. The hooks run in it, so it includes them.
measure() {
	local tracer work wrapper=()

	tracer=$(fresh_cgroup) work=$(fresh_cgroup)
	case $1 in
	ptally) wrapper=(ptally run --quiet --) ;;
	ptally--states) wrapper=(ptally run --quiet --states --) ;;
	perf-sched-record) wrapper=("${WITH_TRACEFS[@]}" perf record -q -o /dev/null -c 1 -R
		-e 'sched:sched_switch,sched:sched_stat_runtime,sched:sched_waking,sched:sched_migrate_task' --) ;;
	runqlat)
		in-cgroup "$tracer" "${WITH_TRACEFS[@]}" runqlat &>/dev/null &
		sleep 1
		[[ -n $(jobs -r) ]] || die "runqlat did not run"
		;;
	esac
	"${wrapper[@]}" in-cgroup "$work" taskset -c 0 perf bench sched pipe -l "$loops" >/dev/null
	stop_cgroup "$tracer"
	wait
	cgroup_cpu_us "$work"
}

for ((round = 0; round < rounds; round++)); do
	for name in "${tracers[@]}"; do
		measure "$name" >>"$SCRATCH/$name.runs"
	done
done
echo "perf bench sched pipe, $loops loops: its CPU over that of an untraced run, $rounds rounds"
for name in "${tracers[@]:1}"; do
	printf '%-20s %s\n' "${name/--/ --}" \
		"$(paste "$SCRATCH/$name.runs" "$SCRATCH/none.runs" | awk '{ print $1 / $2 }' | spread %.2f)"
done
