#!/bin/bash
# Usage: tests/bench/simulate.sh [ROUNDS [DIRECTORY]]
#
# Records three real builds at -j1 and -j2, and predicts each from the other: the kernel's objtool
# (recursive make), GoogleTest (ninja) and the regex crate (cargo). Fails if a median is more than 10%
# off. It then times `simulate` on 100,000 steps. DIRECTORY keeps the recordings for another run.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/bench/projects.sh
. "$(dirname "$0")/projects.sh"

rounds=${1:-21} kept=${2:-$SCRATCH}
mkdir -p "$kept"
kept=$(realpath "$kept")
cd "$SCRATCH"

# record PROJECT JOBS FILE: the build gets a high priority, since other load would lengthen the truth.
record() {
	[[ ! -e $3 ]] || return 0
	cd "$(mktemp -d "$SCRATCH/XXXXXX")"
	"prepare_$1" >/dev/null
	nice -n -19 ptally run --quiet --files -o "$3" -- "${command[@]//JOBS/$2}" >/dev/null
}

for ((round = 0; round < rounds; round++)); do
	for project in objtool googletest regex; do
		for jobs in 1 2; do
			record "$project" "$jobs" "$kept/$project-$jobs-$round.ptally"
		done
	done
done
echo "load average: $(cut -d' ' -f1-3 /proc/loadavg) on $(nproc) CPUs"

reported() {
	ptally report --format json "$1" | jq "$2"
}

# The same build's CPU time differs from run to run, which no simulator can know. So the second error
# is that of the prediction after it is scaled to the other run's CPU time.
printf '\n%s\n' "| build | recorded | predicted | error, % | at equal CPU time, % | error of the replay, % |"
misses=0
for project in objtool googletest regex; do
	for from in 1 2; do
		for ((round = 0; round < rounds; round++)); do
			recorded=$kept/$project-$from-$round.ptally other=$kept/$project-$((3 - from))-$round.ptally
			read -r predicted replay < <(ptally simulate --jobs $((3 - from)) --cpus 2 --format json "$recorded" |
				jq -r '[.runs[0].wall_ns, .replay_wall_ns / .recorded_wall_ns] | @tsv')
			ratio="$predicted / $(reported "$other" .wall_ns)"
			drift="$(reported "$other" .totals.cpu_ns.value) / $(reported "$recorded" .totals.cpu_ns.value)"
			calc '%f %f %f\n' "100 * ($ratio - 1), 100 * ($ratio * $drift - 1), 100 * ($replay - 1)"
		done >"$SCRATCH/errors"
		line="| $project | -j$from | -j$((3 - from)) |"
		for column in 1 2 3; do
			line+=" $(cut -d' ' -f$column "$SCRATCH/errors" | spread %+.1f) |"
		done
		echo "$line"
		median=$(cut -d' ' -f1 "$SCRATCH/errors" | spread %f | cut -d' ' -f1)
		misses=$((misses + $(calc %d "(($median) ^ 2 > 100)")))
	done
done

synthesize build 400001 >"$SCRATCH/large.ptally"
for _ in {1..5}; do
	command time -f '%U %S' ptally simulate --jobs 1,2,4,8,16,32,64,128,256,512 "$SCRATCH/large.ptally" 2>&1 >/dev/null
done | awk '{ print $1 + $2 }' >"$SCRATCH/seconds"
printf '\n%s\n' "CPU seconds for 100,000 steps and ten values of -j: $(spread %.2f <"$SCRATCH/seconds")"
((misses == 0)) || die "$misses of the medians are more than 10% off"
