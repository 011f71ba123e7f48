#!/bin/bash
# Usage: tests/bench/readers.sh [PROCESSES]...
#
# CPU time and peak memory of the readers on synthetic builds of 1 and 10 million processes.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
(($#)) || set -- 1000000 10000000
for processes; do
	synthesize build "$processes" >"$SCRATCH/build.ptally"
	for command in report tree summary stacks; do
		rm -f "$SCRATCH/runs"
		for ((round = 0; round < (processes > 1000000 ? 1 : 5); round++)); do
			command time -a -o "$SCRATCH/runs" -f '%U %S %M' \
				ptally "$command" "$SCRATCH/build.ptally" >/dev/null
		done
		printf '%9d %-8s CPU %s s, %d MiB\n' "$processes" "$command" \
			"$(awk '{ print $1 + $2 }' "$SCRATCH/runs" | spread %.2f)" \
			"$(awk 'END { print int($3 / 1024) }' "$SCRATCH/runs")"
	done
done
