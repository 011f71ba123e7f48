#!/bin/bash
# Usage: tests/bench/kernel-build.sh [RECORDING]
#
# Accounts a tinyconfig build of Debian's linux-source-6.1 with make -j4, and compares the total
# with the cgroup's. Fails if they differ by 0.1% or more.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-kernel
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ptally
if [[ ! -d $cache/linux-source-6.1 ]]; then
	mkdir -p "$cache"
	tar -C "$cache" -xf /usr/src/linux-source-6.1.tar.xz
fi
recording=${1:-$SCRATCH/kernel.ptally}
kernel_make=(make -s -C "$cache/linux-source-6.1" "O=$SCRATCH/out")
"${kernel_make[@]}" tinyconfig >/dev/null

truth=$(fresh_cgroup)
collector=$(fresh_cgroup)
with-bpf-stats "$SCRATCH/hooks" in-cgroup "$collector" ptally run --quiet -o "$recording" -- \
	in-cgroup "$truth" "${kernel_make[@]}" -j4
ptally report "$recording"

# The first row is in-cgroup, which stays outside the cgroup.
read -r processes cpu_ns < <(ptally list --format json "$recording" |
	jq -r '[(.processes | length), ([.processes[1:][].cpu_ns] | add) + .loss.cpu_ns] | @tsv')
truth_us=$(cgroup_cpu_us "$truth")
echo
echo "cgroup $truth_us us, ptally $((cpu_ns / 1000)) us: $(calc %.5f "$cpu_ns / 10 / $truth_us")%"
echo "recording: $(calc %.0f "$(stat -c %s "$recording") / $processes") bytes per process"
hooks_us=$(($(<"$SCRATCH/hooks") / 1000))
collector_us=$(cgroup_cpu_us "$collector")
echo "added CPU: $(calc %.3f "100 * ($hooks_us + $collector_us) / $truth_us")%" \
	"(hooks $hooks_us us, collector $collector_us us with its start)"
cat "$SCRATCH/hooks.each"
(($(calc %d "($cpu_ns / 1000 / $truth_us - 1) ^ 2 < 0.001 ^ 2"))) || die "that is 0.1% or more apart"
