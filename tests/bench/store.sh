#!/bin/bash
# Usage: tests/bench/store.sh [ROUNDS]
#
# Reads one minute out of a synthetic store of a week and out of one of an hour, and then the whole
# week, which has ten million processes.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
rounds=${1:-21}
export TZ=UTC
synthesize store 10000000 "$SCRATCH/week"
synthesize store $((10000000 / 168)) "$SCRATCH/hour"

# The synthetic stores begin at the same time. The window is their 35th minute.
window=(--since @$((1900000000 + 34 * 60)) --until @$((1900000000 + 35 * 60)))
for ((round = 0; round < rounds; round++)); do
	echo "$(cpu_us_of ptally summary "$SCRATCH/week" "${window[@]}")" \
		"$(cpu_us_of ptally summary "$SCRATCH/hour" "${window[@]}")"
done >"$SCRATCH/runs"
echo "one minute out of a week, ms of CPU: $(awk '{ print $1 / 1000 }' "$SCRATCH/runs" | spread %.1f)"
echo "to the same out of an hour: $(awk '{ print $1 / $2 }' "$SCRATCH/runs" | spread %.2f)"
for key in program container; do
	command time -f "summary --by $key of the week: %U s, %M KiB" ptally summary --by $key "$SCRATCH/week" >/dev/null
done
