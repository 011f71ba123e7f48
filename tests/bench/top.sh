#!/bin/bash
# Usage: tests/bench/top.sh [PROCESSES [SECONDS [RUNS]]]
#
# The CPU of `ptally top` and of htop, each drawing a tree once a second on a terminal of 160 by 50,
# in a pid namespace of 5,000 sleeping processes. Then how much of a storm `top` shows.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-top
processes=${1:-5000} seconds=${2:-10} runs=${3:-3}
export LC_ALL=C.UTF-8 HTOPRC=$SCRATCH/htoprc

term() {
	tmux -u -f /dev/null -S "$SCRATCH/tmux" "$@"
}

await_screen() {
	local deadline=$((SECONDS + 120))

	until grep -q "$1" <<<"$(term capture-pane -p)"; do
		((SECONDS < deadline)) || die "the screen never showed '$1'"
		sleep 0.1
	done
}

# measure NAME HEADING COMMAND: appends start-up CPU, CPU for each second after it, and peak RSS.
measure() {
	local cgroup before_us

	cgroup=$(fresh_cgroup)
	term send-keys "clear; in-cgroup $cgroup $3; echo finished-\$?" Enter
	await_screen "$2"
	sleep 2
	before_us=$(cgroup_cpu_us "$cgroup")
	sleep "$seconds"
	calc '%f\n' "($(cgroup_cpu_us "$cgroup") - $before_us) / 1000 / $seconds" >>"$SCRATCH/$1.steady"
	calc '%f\n' "$before_us / 1000" >>"$SCRATCH/$1.start"
	awk '$1 == "VmHWM:" { print $2 / 1024 }' "/proc/$(head -n 1 "$cgroup/cgroup.procs")/status" \
		>>"$SCRATCH/$1.rss"
	term send-keys q
	await_screen finished-0
}

# Prints the CPU time that the frames show, in microseconds: the sum of the first row's TREE% times
# the frame's length. TREE% is read from below its heading, since an earlier field can be empty.
shown_us() {
	awk '/^ptally top/ { span = $0; sub(/.* over /, "", span); ms = span * (span ~ /^[0-9.]+ms/ ? 1 : 1000) }
		column && NF { sum += substr($0, column - 1, 6) * ms * 10 }
		{ column = index($0, "TREE%") }
		END { printf "%d", sum }' "$1"
}

storm_share() {
	local cgroup top

	cgroup=$(fresh_cgroup)
	: >"$SCRATCH/frames"
	ptally top --batch --cgroup "$cgroup" >"$SCRATCH/frames" &
	top=$!
	until [[ -s $SCRATCH/frames ]]; do sleep 0.1; done
	in-cgroup "$cgroup" storm fork 5000 1
	sleep 2.5
	kill "$top"
	wait "$top"
	calc '%f\n' "100 * $(shown_us "$SCRATCH/frames") / $(cgroup_cpu_us "$cgroup")"
}

in-cgroup "$(fresh_cgroup)" tmux -u -f /dev/null -S "$SCRATCH/tmux" new-session -d -x 160 -y 50 \
	'unshare -pf --mount-proc --kill-child dash -i'
term send-keys "(for i in \$(seq $processes); do sleep 1d & done; echo started-\$i; wait) &" Enter
await_screen "started-$processes"
for ((run = 0; run < runs; run++)); do
	measure ptally TREE% 'ptally top'
	measure htop Command 'htop --tree --delay 10'
done
term kill-server

echo "$processes processes, $runs runs of $seconds s, $(htop --version)"
for name in ptally htop; do
	echo "$name: CPU $(spread %.1f <"$SCRATCH/$name.steady") ms a second," \
		"after $(spread %.0f <"$SCRATCH/$name.start") ms to start and run for 2 s;" \
		"peak RSS $(spread %.0f <"$SCRATCH/$name.rss") MiB"
done
echo "5,000 processes of 1 ms: TREE% shows" \
	"$(for ((run = 0; run < runs; run++)); do storm_share; done | spread %.2f)% of the cgroup's CPU"
