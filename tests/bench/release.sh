#!/bin/bash
# Usage: tests/bench/release.sh [COMMIT]
#
# The CPU time of starting a capture, and the CPU time and memory of the readers on a million
# processes, as ratios to an earlier ptally. The default is the latest release.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
commit=${1:-c8bd078f6bfc7b92b655b059291e10480f683292}
earlier=${XDG_CACHE_HOME:-$HOME/.cache}/ptally/ptally-$commit
mkdir -p "$earlier"
[[ -e $earlier/Makefile ]] || git -C "$TOP" archive "$commit" | tar -C "$earlier" -x
make -s -C "$earlier" -j"$(nproc)" BUILD=build build/ptally build/tests/bench/synthesize >&2

for _ in {1..41}; do
	echo "$(cpu_us_of ptally run -- true) $(cpu_us_of "$earlier/build/ptally" run -- true)"
done >"$SCRATCH/runs"
echo "run -- true: $(awk '{ print $1 / 1000 }' "$SCRATCH/runs" | spread %.0f) ms," \
	"$(awk '{ print $1 / $2 }' "$SCRATCH/runs" | spread %.2f) of the earlier"

# Prints the command's user and system seconds, and its peak RSS in KiB.
cost_of() {
	{ command time -f '%U %S %M' "$@" >/dev/null; } 2>&1
}

# Each program reads the same events in the format that it writes itself.
for shape in build flags; do
	synthesize $shape 1000000 >"$SCRATCH/recording"
	"$earlier/build/tests/bench/synthesize" $shape 1000000 >"$SCRATCH/earlier"
	for command in report tree summary stacks; do
		for _ in {1..21}; do
			echo "$(cost_of ptally $command "$SCRATCH/recording")" \
				"$(cost_of "$earlier/build/ptally" $command "$SCRATCH/earlier")"
		done >"$SCRATCH/runs"
		printf '%-6s %-8s CPU %s s, %s of the earlier; %s\n' $shape $command \
			"$(awk '{ print $1 + $2 }' "$SCRATCH/runs" | spread %.2f)" \
			"$(awk '{ print ($1 + $2) / ($4 + $5) }' "$SCRATCH/runs" | spread %.2f)" \
			"$(awk 'END { printf "%d MiB, %.2f", $3 / 1024, $3 / $6 }' "$SCRATCH/runs")"
	done
done
