#!/bin/bash
# Usage: tests/bench/page.sh [PROCESSES]
#
# Exports a synthetic build of that many processes (100,000) as a page, and measures it in headless
# Chromium, which draws without a GPU: opening, panning at three zooms, searching and sorting.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

[[ ${1:-} != -* ]] || { usage && exit; }
"$TOP/scripts/setup" test-browser
count=${1:-100000}
synthesize build "$count" >"$SCRATCH/build.ptally"

TIMEFORMAT='%U %S %R'
for _ in 1 2 3 4 5; do
	{ time ptally export "$SCRATCH/build.ptally" --format html -o "$SCRATCH/build.html"; } 2>>"$SCRATCH/times"
done
echo "$count processes, a page of $(calc %.1f "$(stat -c %s "$SCRATCH/build.html") / 1048576") MiB"
echo "export: CPU $(awk '{ print $1 + $2 }' "$SCRATCH/times" | spread %.2f) s," \
	"wall $(awk '{ print $3 }' "$SCRATCH/times" | spread %.2f) s"
node "$TOP/tests/bench/page.js" "$SCRATCH/build.html"
