#!/bin/bash
# Usage: tests/bench/readers.sh [PROCESSES]...
#
# CPU time and peak memory of the readers on synthetic builds of 1 and 10 million processes, with
# short commands, with long ones, and compressed. Each round runs every reader once.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
(($#)) || set -- 1000000 10000000
commands=(report tree summary stacks)
for processes; do
	for shape in build flags compressed; do
		if [[ $shape == compressed ]]; then
			synthesize build "$processes" compressed
		else
			synthesize "$shape" "$processes"
		fi >"$SCRATCH/recording"
		rm -f "$SCRATCH"/*.runs
		for ((round = 0; round < (processes > 1000000 ? 1 : 7); round++)); do
			for command in "${commands[@]}"; do
				command time -a -o "$SCRATCH/$command.runs" -f '%U %S %M' \
					ptally "$command" "$SCRATCH/recording" >/dev/null
			done
		done
		for command in "${commands[@]}"; do
			printf '%9d %-10s %-8s CPU %s s, %d MiB\n' "$processes" "$shape" "$command" \
				"$(awk '{ print $1 + $2 }' "$SCRATCH/$command.runs" | spread %.2f)" \
				"$(awk 'END { print int($3 / 1024) }' "$SCRATCH/$command.runs")"
		done
	done
done
