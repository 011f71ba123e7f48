#!/bin/bash
# Usage: tests/bench/files.sh [ROUNDS [STRACE_ROUNDS [RECORDING]]]
#
# What --files adds to a tinyconfig build of Linux with make -j4, beside what strace adds. Fails if
# a median misses its target, or if a file record is lost. It then times `graph` on that recording, and
# on synthetic ones of its size and of ten times that.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-kernel
rounds=${1:-3} strace_rounds=${2:-1} recording=${3:-$SCRATCH/files.ptally}
period_us=250

# Prints the microseconds that were sampled in the system calls' tracepoints. BPF's own statistics
# will not do here: they miss the kernel's dispatch, and timing a program costs more than running it.
sampled_hook_us() {
	perf script -i "$SCRATCH/perf.data" -F ip,sym | awk -v RS= -v period_us=$period_us '
		/ (trace_syscall_(enter|exit)|__(traceiter|bpf_trace)_sys_exit)/ { us += period_us }
		END { print us + 0 }'
}

# Two ptallys record the same build, one with --files and one without.
measure_ptally() {
	local build with without build_us with_us without_us hook_us lost opens bytes

	configure_kernel
	build=$(fresh_cgroup) with=$(fresh_cgroup) without=$(fresh_cgroup)
	perf record -q -o "$SCRATCH/perf.data" -a -g --all-kernel -e cpu-clock -c $((period_us * 1000)) \
		-G "${build#"$CGROUP_MOUNT"/}" -- \
		in-cgroup "$without" ptally run --quiet -o "$SCRATCH/plain.ptally" -- \
		in-cgroup "$with" ptally run --quiet --files -o "$recording" -- \
		in-cgroup "$build" "${KERNEL_MAKE[@]}" -j4
	build_us=$(cgroup_cpu_us "$build") with_us=$(cgroup_cpu_us "$with")
	without_us=$(cgroup_cpu_us "$without") hook_us=$(sampled_hook_us)
	((hook_us)) || die "perf took no sample in the hook"
	lost=$(ptally report --format json "$recording" | jq .loss.file_records)
	((lost == 0)) || die "$lost file records were lost"
	# A process's repeated reads of one file are listed once, so this count is on the low side.
	opens=$(file-log "$recording" | grep -acE '^(reads|replaces|updates) ')
	bytes=$(($(stat -c %s "$recording") - $(stat -c %s "$SCRATCH/plain.ptally")))
	echo "build $build_us us; hook $hook_us us; collector $with_us us, and $without_us us without" \
		"--files; $opens opens in $bytes bytes"
	calc '%f\n' "100 * $hook_us / $build_us" >>"$SCRATCH/hook"
	calc '%f\n' "100 * ($with_us - $without_us) / $build_us" >>"$SCRATCH/collector"
	calc '%f\n' "100 * ($hook_us + $with_us - $without_us) / $build_us" >>"$SCRATCH/added"
	calc '%f\n' "$bytes / $opens" >>"$SCRATCH/bytes"
}

# This counts only strace's own CPU. The stops cost the build more, but that is lost in its noise.
measure_strace() {
	local build tracer

	configure_kernel
	build=$(fresh_cgroup) tracer=$(fresh_cgroup)
	in-cgroup "$tracer" strace -f --seccomp-bpf -e trace=file -o /dev/null \
		in-cgroup "$build" "${KERNEL_MAKE[@]}" -j4
	echo "build $(cgroup_cpu_us "$build") us; strace $(cgroup_cpu_us "$tracer") us"
	calc '%f\n' "100 * $(cgroup_cpu_us "$tracer") / $(cgroup_cpu_us "$build")" >>"$SCRATCH/strace"
}

median_of() {
	spread %f <"$SCRATCH/$1" | cut -d ' ' -f 1
}

require_at_most() {
	(($(calc %d "($(median_of "$1") <= $2)"))) || die "$3"
}

for ((round = 0; round < rounds || round < strace_rounds; round++)); do
	((round >= rounds)) || measure_ptally
	((round >= strace_rounds)) || measure_strace
done
((strace_rounds == 0)) || echo "strace's own CPU, percent: $(spread %.1f <"$SCRATCH/strace")"
((rounds)) || exit 0
echo "added CPU, percent: $(spread %.3f <"$SCRATCH/added")"
echo "  in the hook: $(spread %.3f <"$SCRATCH/hook")"
echo "  in the collector: $(spread %.3f <"$SCRATCH/collector")"
echo "recording, bytes per open: $(spread %.2f <"$SCRATCH/bytes")"
synthesize files 12000 >"$SCRATCH/small.ptally"
synthesize files 120000 >"$SCRATCH/large.ptally"
cp "$recording" "$SCRATCH/real.ptally"
for name in real small large; do
	for _ in {1..7}; do
		command time -f '%U %S' ptally graph --format json "$SCRATCH/$name.ptally" 2>&1 >/dev/null
	done | awk '{ print $1 + $2 }' >"$SCRATCH/$name"
	echo "graph, CPU seconds, $name: $(spread %.2f <"$SCRATCH/$name")"
done
require_at_most real 0.5 "graph takes more than 0.5 s"
require_at_most added 0.6 "--files adds more than 0.6%"
require_at_most bytes 3 "an open takes more than 3 bytes"
((strace_rounds == 0)) ||
	require_at_most added "$(median_of strace) / 10" "that is more than a tenth of strace's cost"
