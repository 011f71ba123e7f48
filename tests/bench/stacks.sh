#!/usr/bin/env bash
# stacks.sh [PROCESSES [RUNS]]: CPU time and memory of stacks, summary and their exports, on a
# synthetic build (1,000,000 processes) and on a chain a tenth as long. `list --top 1` shows what
# reading alone costs.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-stacks
count=${1:-1000000} runs=${2:-3}

# measure_reader SHAPE ARGUMENT...
measure_reader() {
	local run

	for ((run = 0; run < runs; run++)); do
		/usr/bin/time -o /dev/fd/3 -a -f '%U %S %M' ptally "${@:2}" "$SCRATCH/$1" >"$SCRATCH/out"
	done 3>"$SCRATCH/times"
	printf '%-6s %-44s %s s of CPU, %s MiB, %s bytes out\n' "$1" "${*:2}" \
		"$(awk '{ print $1 + $2 }' "$SCRATCH/times" | spread %.2f)" \
		"$(awk 'END { printf "%.0f", $3 / 1024 }' "$SCRATCH/times")" "$(wc -c <"$SCRATCH/out")"
}

synthesize build "$count" >"$SCRATCH/build"
synthesize chain $((count / 10)) >"$SCRATCH/chain"
for shape in build chain; do
	measure_reader "$shape" list --top 1
	measure_reader "$shape" stacks
	measure_reader "$shape" stacks --stack-format flame
	measure_reader "$shape" export --format svg -o -
	measure_reader "$shape" export --format pprof -o -
done
measure_reader build stacks --aggregate-threads
for by in program cgroup phase target; do
	measure_reader build summary --by "$by" --format csv
done
