#!/bin/bash
# Usage: tests/bench/network.sh [LOOPS [ROUNDS]]
#
# How much --network slows two processes that pass one byte back and forth over TCP on one CPU.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

loops=${1:-20000} rounds=${2:-41}

# Prints the workload's CPU in microseconds. The hooks run in it, so it includes them.
measure() {
	local work

	work=$(fresh_cgroup)
	ptally run --quiet "$@" -- in-cgroup "$work" taskset -c 0 network ping-pong 4 "$loops" >/dev/null
	cgroup_cpu_us "$work"
}

for ((round = 0; round < rounds; round++)); do
	measure >>"$SCRATCH/without"
	measure --network >>"$SCRATCH/with"
done
paste "$SCRATCH/with" "$SCRATCH/without" | awk '{ print $1 / $2 }' | sort -g >"$SCRATCH/ratios"
echo "$loops round trips, $rounds rounds"
echo "microseconds a round trip without --network: $(awk -v n="$loops" '{ print $1 / n }' "$SCRATCH/without" | spread %.2f)"
echo "CPU with --network over that without: $(spread %.3f <"$SCRATCH/ratios")"
echo "the middle half of those ratios: $(sed -n "$((rounds / 4 + 1)),$((rounds - rounds / 4))p" "$SCRATCH/ratios" | spread %.3f)"
