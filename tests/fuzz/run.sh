#!/bin/bash
# Usage: tests/fuzz/run.sh [SECONDS [FUZZER]]
#
# Runs each fuzzer, or the one named, from its seeds, under a cap on memory and time: for a fixed
# number of inputs from a fixed random seed, or for SECONDS from a fresh one. Failing inputs stay in
# build/fuzz/.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

[[ ${1:-} != -* ]] || { usage && exit; }
run_make -s fuzzers
fuzzers=$BUILD_DIR/tests/fuzz
mkdir -p "$BUILD_DIR"/fuzz/{recording,parsers}
cd "$BUILD_DIR/fuzz"
(($#)) || rm -f recording/* parsers/*

for seed in incident "$TOP"/tests/recordings/*.ptally "$TOP"/tests/golden/store/00000002-*; do
	(cd recording && PTALLY_FUZZ_SEED=$seed "$fuzzers/recording")
done
(cd parsers && PTALLY_FUZZ_SEED=1 "$fuzzers/parsers")

passed=0 failed=0
for budget in recording:4000 parsers:40000; do
	name=${budget%:*}
	[[ ${2:-$name} == "$name" ]] || continue
	length=(-seed=1 "-runs=${budget#*:}")
	(($# == 0)) || length=("-max_total_time=$1" -entropic_scale_per_exec_time=1)
	if "$fuzzers/$name" "${length[@]}" -timeout=20 -rss_limit_mb=1024 -malloc_limit_mb=256 \
		-close_fd_mask=2 "-artifact_prefix=$PWD/$name-" "$name" >"$name.log" 2>&1; then
		echo "ok      $name: $(tail -n 1 "$name.log")"
		passed=$((passed + 1))
	else
		echo "FAIL    $name"
		tail -n 50 "$name.log"
		failed=$((failed + 1))
	fi
done
echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
