#!/bin/bash
# Usage: tests/tools/fuzz.sh [SECONDS]
#
# Runs each fuzzer from its seeds, under a cap on memory and time: for a fixed number of inputs from
# a fixed random seed, or for SECONDS from a fresh one. Failing inputs stay in build/fuzz/.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

run_make -s fuzzers
fuzzers=$BUILD_DIR/tests/fuzz
mkdir -p "$BUILD_DIR"/fuzz/{recording,parsers}
cd "$BUILD_DIR/fuzz"
(($#)) || rm -f recording/* parsers/*

for recording in "$TOP"/tests/recordings/*.ptally; do
	(cd recording && PTALLY_FUZZ_SEED=$recording "$fuzzers/recording")
done
id=$(printf '%064d' 7)
count=0
for seed in 1.5s 64KiB '2030-01-31 03:12:05.5' 'x86_64-linux-gnu-gcc-12\0-c\0../a.c\0-oa.o\0' \
	'rustc\0--crate-name\0a\0' 'libtool\0--mode=link\0ccache\0clang\0-o\0a\0' 'ar\0rcs\0a.a\0' \
	'compile\0-p\0a\0-o\0b\0' 'level\0-1.5\0\0V\0-2:5\0' 'phase\0A\0A=0,B=1\0' \
	"/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-$id.scope/container" \
	'/machine.slice/systemd-nspawn@a\\x2db.service/payload' "web_prod_app-$id.log" \
	"[{\"id\":\"$id\",\"names\":[\"a\"],\"metadata\":\"{}\"}]" "{\"ID\":\"$id\",\"Name\":\"/a\"}" \
	'{"annotations":{"io.kubernetes.cri.container-name":"a"}}' '[storage]\ngraphroot = "/a"\n'; do
	printf %b "$seed" >"parsers/seed-$count"
	count=$((count + 1))
done

passed=0 failed=0
for budget in recording:4000 parsers:100000; do
	name=${budget%:*}
	length=(-seed=1 "-runs=${budget#*:}")
	(($# == 0)) || length=("-max_total_time=$1")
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
((failed == 0))
