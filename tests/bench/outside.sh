#!/bin/bash
# Usage: tests/bench/outside.sh [ROUNDS]
#
# What the hooks of `ptally run` cost for each process that is outside its scope. The command only
# waits, while a storm of execs or a loop of compilers runs beside it.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

rounds=${1:-5}

compile_in_a_loop() {
	for _ in {1..100}; do
		cc -O2 -c -o /dev/null -x c - <<<'#include <stdlib.h>'
	done
}

# measure COMMAND...: prints the hooks' microseconds for each birth while the command runs.
measure() {
	rm -f "$SCRATCH/log"
	# shellcheck disable=SC2016 # for the inner shell
	with-bpf-stats "$SCRATCH/hooks" ptally run --quiet -o "$SCRATCH/out" -- \
		sh -c 'echo started; exec cat "$0"' "$SCRATCH/fifo" &>"$SCRATCH/log" &
	await_text "$SCRATCH/log" '^started'
	# cat ends when the FIFO is closed, which is when the workload ends.
	"$@" 3>"$SCRATCH/fifo"
	wait $!
	awk -v us="$(hooks_us_in "$SCRATCH/hooks")" '$1 == "on_birth" { print us / $2 }' "$SCRATCH/hooks.each"
}

mkfifo "$SCRATCH/fifo"
for ((round = 0; round < rounds; round++)); do
	measure storm exec 10000 >>"$SCRATCH/storm"
	measure compile_in_a_loop >>"$SCRATCH/compilers"
done
echo "us for each process outside the scope, median and range of $rounds rounds"
echo "in a storm: $(spread %.1f <"$SCRATCH/storm")"
echo "among compilers: $(spread %.1f <"$SCRATCH/compilers")"
