#!/bin/bash
# Usage: tests/bench/traces.sh [PROCESSES [ROUNDS]]
#
# What `history` and the two traces cost on a synthetic build, and what one mark costs.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-traces
processes=${1:-50000} rounds=${2:-3}
marks=500
recording=$SCRATCH/build.ptally
synthesize build "$processes" >"$recording"

# time_command LABEL COMMAND...: its output is left in $SCRATCH/out.
time_command() {
	local round

	for ((round = 0; round < rounds; round++)); do
		{ command time -f '%U %S %M' "${@:2}" >"$SCRATCH/out"; } 2>&1
	done >"$SCRATCH/times"
	printf '%-20s CPU %s s, peak %s MiB, output %s\n' "$1" \
		"$(awk '{ print $1 + $2 }' "$SCRATCH/times" | spread %.2f)" \
		"$(awk '{ print $3 / 1024 }' "$SCRATCH/times" | spread %.0f)" \
		"$(stat -c %s "$SCRATCH/out" | numfmt --to=iec)"
}

echo "$processes processes"
time_command "history" ptally history "$recording"
time_command "history as JSON" ptally history "$recording" --format json
time_command "perfetto" ptally export "$recording" --format perfetto -o -
time_command "chrome" ptally export "$recording" --format chrome -o -
echo "$(grep -c '"name":"lane ' "$SCRATCH/out") lanes"
time_command "$marks marks" ptally run --quiet -- \
	sh -c "for i in \$(seq $marks); do ptally mark step \$i; done"
