#!/bin/bash
# Usage: tests/bench/kernel-build.sh [ROUNDS [RECORDING]]
#
# Accounts a tinyconfig build of Debian's linux-source-6.1 with make -j4, and compares the total
# with the cgroup's. Fails if they differ by 0.1% or more.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-kernel
rounds=${1:-3} recording=${2:-$SCRATCH/kernel.ptally}

for ((round = 0; round < rounds; round++)); do
	configure_kernel
	truth=$(fresh_cgroup) collector=$(fresh_cgroup)
	with-bpf-stats "$SCRATCH/hooks" in-cgroup "$collector" ptally run --quiet -o "$recording" -- \
		in-cgroup "$truth" "${KERNEL_MAKE[@]}" -j4

	# The first row is in-cgroup, which stays outside the cgroup.
	read -r processes cpu_ns < <(ptally list --format json "$recording" |
		jq -r '[(.processes | length), ([.processes[1:][].cpu_ns] | add) + .loss.cpu_ns] | @tsv')
	truth_us=$(cgroup_cpu_us "$truth") collector_us=$(cgroup_cpu_us "$collector")
	hooks_us=$(hooks_us_in "$SCRATCH/hooks")
	echo "cgroup $truth_us us, ptally $((cpu_ns / 1000)) us;" \
		"hooks $hooks_us us, collector $collector_us us with its start"
	(($(calc %d "($cpu_ns / 1000 / $truth_us - 1) ^ 2 < 0.001 ^ 2"))) || die "that is 0.1% or more apart"
	calc '%f\n' "100 * ($hooks_us + $collector_us) / $truth_us" >>"$SCRATCH/added"
	calc '%f\n' "$(stat -c %s "$recording") / $processes" >>"$SCRATCH/sizes"
done
echo "added CPU, percent: $(spread %.3f <"$SCRATCH/added")"
echo "recording, bytes per process: $(spread %.0f <"$SCRATCH/sizes")"
printf '\n%s\n' "The last round:"
cat "$SCRATCH/hooks.each"
ptally report "$recording"
