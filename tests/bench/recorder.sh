#!/bin/bash
# Usage: tests/bench/recorder.sh [PROCESSES]
#
# The time that a capture takes to start and end, and an event to show; then the recorder's losses
# and memory while every CPU forks flat out, at the default settings.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
processes=${1:-1000000}

for _ in {1..21}; do
	start_us=$(now_us)
	ptally run -- true 2>/dev/null
	echo $(($(now_us) - start_us))
done | awk '{ print $1 / 1000 }' | spread %.0f | sed 's/^/ptally run -- true, ms: /'

# Prints the process's resident memory plus that of its BPF maps and programs. The ring counts only
# as a map, and a map that has several descriptors counts once.
memory_mib() {
	awk '/^[0-9a-f]+-/ { is_map = /bpf-map/ } /^Rss:/ && !is_map { kib += $2 }
		/^memlock:/ { bytes = $2 } /^(map|prog)_id:/ && !seen[$0]++ { kib += bytes / 1024 }
		END { printf "%.1f", kib / 1024 }' \
		"/proc/$1/smaps" "/proc/$1"/fdinfo/*
}

# /proc/uptime counts hundredths of a second, and rounds down.
# shellcheck disable=SC2016 # for the inner shell
ptally events --format jsonl -- sh -c 'for _ in $(seq 100); do noop; sleep 0.037; done' |
	while read -r line; do
		read -r now _ </proc/uptime
		[[ $line =~ \"time_ns\":([0-9]+) ]] && echo $((${now/./} * 10 + 10 - BASH_REMATCH[1] / 1000000))
	done | spread %.0f | sed 's/^/delay of a line of events, ms at most: /'

work=$(fresh_cgroup)
ptally record --cgroup "$work" -o "$SCRATCH/storm.ptally" 2>"$SCRATCH/log" &
recorder=$!
await_text "$SCRATCH/log" 'ptally: ready'
echo "memory, maps and ring included: $(memory_mib "$recorder") MiB at the start"
for half in first second; do
	storms=()
	for _ in $(seq "$(nproc)"); do
		in-cgroup "$work" storm fork $((processes / 2 / $(nproc))) &
		storms+=($!)
	done
	wait "${storms[@]}"
	echo "  $(memory_mib "$recorder") MiB after the $half half"
done
kill "$recorder"
wait
ptally report --format json "$SCRATCH/storm.ptally" | jq -r --argjson truth "$(cgroup_cpu_us "$work")" \
	'"\(.processes) processes in \(.wall_ns / 1e9 | round) s: \(.loss.events) events lost, " +
	"\(.loss.unsettled_tasks) unsettled, \(.totals.cpu_ns.value / 10 / $truth)% of the cgroup'"'"'s CPU"'
echo "recording: $(calc %.0f "$(stat -c %s "$SCRATCH/storm.ptally") / $processes") bytes per process"
