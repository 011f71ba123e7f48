#!/bin/bash
# Usage: tests/tools/simulate.sh
#
# Records builds of sleeping jobs at -j2, and compares the predictions with schedules that were worked
# out on paper. Needs root.

# shellcheck source=tests/tools/lib/advice.sh
. "$(dirname "$0")/lib/advice.sh"

# predicts MILLISECONDS FILTER OPTION...
predicts() {
	local ms

	ms=$(ptally simulate --format json "${@:3}" | jq "$2 / 1e6 | floor")
	((ms >= $1 * 95 / 100 && ms <= $1 * 105 / 100)) || die "predicted $ms ms, not $1, with ${*:3}"
}

# A generator comes before eight jobs, and a link after them. One longer job needs nothing.
project 'all: link long' 'link: a b c d e f g h' 'a b c d e f g h: gen' \
	'gen a b c d e f g h link: ; ./job 0.5 $@ $^' 'long: ; ./job 1 $@'
record wide --files -- make -j2
record wide-timing -- make -B -j2
wide=$PWD/wide.ptally

# The long job comes last, so it runs alone at the end.
project 'all: a b c d long' 'a b c d: ; ./job 0.5 $@' 'long: ; ./job 2 $@'
record late --files -- make -j2
late=$PWD/late.ptally

a_serial_sub_make_stays_serial() {
	# shellcheck disable=SC2016 # It is make's variable.
	project 'all: x y' 'x: ; $(MAKE) a b c d' 'y: ; $(MAKE) -j1 e f g h' 'a b c d e f g h: ; ./job 0.4 $@'
	record nested --files -- make -j2
	predicts 3200 '.runs[0].wall_ns' --jobs 1 nested.ptally
	predicts 1600 '.runs[0].wall_ns' --jobs 32 nested.ptally
}

the_lines_of_a_recipe_run_in_turn() {
	project 'all: a b c d' 'a b c d:' $'\tsleep 0.4' $'\t./job 0.4 $@.first' $'\t./job 0.4 $@'
	record lines --files -- make -j2
	predicts 1200 '.runs[0].wall_ns' --jobs 32 lines.ptally
}

a_brief_shared_mapping_counts() {
	# Without input the mapper exits at once, and its parent may then fail to measure it.
	project 'all: a b c d' 'a b c d: ; share mapping 100 1 </dev/null 2>&1 || true'
	record mapped --files --interval 1h -- make
	same 2 "$(ptally simulate --memory 250M --format json mapped.ptally | jq .safe_jobs)"
}

the_replay_is_close() {
	ptally simulate --format json "$wide" | jq -e '.replay_error < 0.2 and .recorded_jobs == 2' >/dev/null
	has "$(ptally simulate "$wide")" "The recorded run took"
}

more_jobs_stop_helping() {
	same 9 "$(ptally simulate --format json "$wide" | jq .useful_jobs)"
	has "$(ptally report "$wide")" "little gain beyond"
}

the_long_job_should_start_first() {
	predicts 3000 '.runs[0].wall_ns' --jobs 2 "$late"
	predicts 2000 '.runs[0].best_order_wall_ns' --jobs 2 "$late"
	same long "$(ptally simulate --jobs 2 --format json "$late" | jq -r '.runs[0].start_first[0].target | split("/")[-1]')"
}

without_files_it_says_what_it_cannot_know() {
	has "$(ptally simulate --jobs 8 "${wide%.ptally}-timing.ptally")" "Record the build with --files"
}

# refuses WORDS OPTION...
refuses() {
	local output

	! output=$(ptally simulate "${@:2}" "$wide" 2>&1) || die "it took ${*:2}"
	has "$output" "$1"
}

check predicts 6000 '.runs[0].wall_ns' --jobs 1 "$wide"
check predicts 2500 '.runs[0].wall_ns' --jobs 4 "$wide"
check predicts 1500 '.runs[0].wall_ns' --jobs 32 "$wide"
check predicts 1500 '.runs[0].wall_ns' --jobs 32 --cpus 4 "$wide"
check predicts 2000 '.runs[0].wall_ns' --jobs 2 --speed-up long=2 "$late"
check predicts 2000 '.runs[0].wall_ns' --jobs 8 --speed-up a=10 "$late"
check a_serial_sub_make_stays_serial
check the_lines_of_a_recipe_run_in_turn
check a_brief_shared_mapping_counts
check the_replay_is_close
check more_jobs_stop_helping
check the_long_job_should_start_first
check without_files_it_says_what_it_cannot_know
check refuses "--jobs takes" --jobs 0
check refuses "no step has" --speed-up absent.c=2
check refuses "a factor of 1 or more" --speed-up long=0.5
finish
