#!/bin/bash
# Usage: tests/tools/advice-builds.sh
#
# Tests the critical path and each finding about a build's graph: that its remedy brings the gain,
# and that it stays silent on a build which only looks alike. Needs root.

# shellcheck source=tests/tools/lib/advice.sh
. "$(dirname "$0")/lib/advice.sh"

FOUR_JOBS=('all: a b c d' 'a b c d: ; ./job 0.3 $@')

path_of() {
	jq -r '[.critical_path[].target | split("/")[-1]] | join(" ")' "$1.json"
}

# write_source FILE FUNCTIONS
write_source() {
	seq "$2" | sed 's|.*|int f&(int n) { int s = 0; while (n--) s += s * & + n / 3; return s; }|' >"$1"
}

full_slots_do_not_make_a_path() {
	project 'all: a b gen c d e f use' 'a b c d e f: ; ./job 0.2 $@' \
		'gen: ; ./job 0.12 $@' 'use: gen ; ./job 0.36 $@ gen'
	record files --files -- make -B "-j$1"
	same "gen use" "$(path_of files)"
	record timing -- make -B "-j$1"
	same false "$(jq .critical_path_known timing.json)"
	has "$(ptally report timing.ptally)" --files
}

a_missing_prerequisite_is_a_race() {
	project 'all: header user' 'header: ; ./job 0.1 $@' 'user: ; ./job 0.8 $@ header'
	record before --files -- make -j2
	same "$PWD/header" "$(finding before race '.evidence[].file')"
	has "$(finding before race)" "Add the missing prerequisite."
	rm header user
	! make -s user 2>/dev/null || die "the prerequisite was not needed"
	echo 'user: header' >>Makefile
	record after --files -- make -j2 user
	lacks after race
}

two_writers_race() {
	project 'all: a b' 'a b: ; echo $@ >scratch; ./job 0.3 $@ scratch'
	record before --files -- make -j2
	has "$(finding before race)" "scratch: "
	cmp a b
	sed -i 's/scratch/$@.scratch/g' Makefile
	record after --files -- make -B -j2
	lacks after race
	same "a b" "$(tail -n 1 a) $(tail -n 1 b)"
}

a_replaced_file_was_read_too_soon() {
	project 'all: clock user' 'clock: ; sleep 0.3; echo new >clock.tmp; mv clock.tmp clock' \
		'user: ; cat clock >user; sleep 0.6'
	echo old >clock
	record before --files -- make -B -j2
	same "old $PWD/clock" "$(<user) $(finding before race '.evidence[].file')"
}

taking_turns_under_flock_is_no_race() {
	# shellcheck disable=SC2016 # It is for make's shell.
	project 'all: a b' 'a b: ; flock count.lock sh -c "read n <count; echo 1\$$n >count"; sleep 0.3'
	echo 1 >count
	record locked --files -- make -j2
	lacks locked race
}

tee_is_not_the_critical_path() {
	project 'all: a b use' 'a b gen: ; ./job 0.2 $@' 'use: gen ; ./job 0.3 $@ gen'
	record piped --files -- sh -c 'make -j2 2>&1 | tee build.log'
	same "gen use" "$(path_of piped)"
}

# The other jobs write nothing, and take over a slot just as a recipe's next line does.
the_lines_of_a_recipe_stay_in_order() {
	project 'all: a b use c' 'a b c: ; sleep 0.3' 'use: second ; ./job 0.1 $@ second' \
		'second:' $'\tsleep 0.2' $'\t./job 0.1 first' $'\techo $@ >scratch; sleep 0.1; echo done >$@' $'\tsleep 0.1'
	record lines --files -- make "-j$1"
	same "first second use" "$(path_of lines)"
	has "$(ptally graph lines.ptally)" " second[+1] "
	same 6 "$(jq '.span_ns / 1e8 | [., 6] | min | floor' lines.json)"
}

one_job_slot() {
	project "${FOUR_JOBS[@]}"
	record before --files -- make
	has "$(finding before serial)" "Use -j"
	record after --files -- make -B "-j$(nproc)"
	remedy_gains serial .wall_ns
}

a_chain_needs_no_more_slots() {
	project 'c: b' 'b: a' 'a b c: ; ./job 0.3 $@ $^'
	record chain --files -- make
	lacks chain serial serialized long_step
	record chain --files -- make -B -j4
	lacks chain serial serialized long_step
}

a_sub_make_without_the_jobserver() {
	project 'top: ; make -f inner.mk 2>&1'
	printf '%s\n' "${FOUR_JOBS[@]}" >inner.mk
	record before --files -- make -j4
	has "$(finding before serialized)" "A sub-make ran one job at a time."
	lacks before serial
	# shellcheck disable=SC2016 # It is make's variable.
	sed -i 's/make/$(MAKE)/' Makefile
	record after --files -- make -B -j4
	remedy_gains serialized .wall_ns
}

notparallel() {
	project "${FOUR_JOBS[@]}" .NOTPARALLEL:
	record before --files -- make -j4
	has "$(finding before serialized)" .NOTPARALLEL
	lacks before serial
	sed -i /NOTPARALLEL/d Makefile
	record after --files -- make -B -j4
	remedy_gains serialized .wall_ns
}

a_needless_prerequisite() {
	project 'all: b c' 'b c: a' 'a b c: ; ./job 0.5 $@'
	record before --files -- make -j4
	has "$(finding before serialized)" "files that they never read"
	sed -i 's/^b c: a/all: a/' Makefile
	record after --files -- make -B -j4
	remedy_gains serialized .wall_ns
}

# One step does read the header, so dropping the order leaves the critical path as long as it was.
a_prerequisite_that_only_one_step_needs() {
	project 'all: a b c d main' 'a b c d main: header' 'a b c d: ; ./job 0.5 $@' \
		'main: ; ./job 0.5 $@ header' 'header: ; ./job 1.1 $@'
	record before --files -- make -j2
	has "$(finding before serialized)" "but start it first. job header"
	sed -i 's/^a b c d main: header/main: header/; s/^all:/all: header/' Makefile
	record after --files -- make -B -j2
	remedy_gains serialized .wall_ns
}

two_generators_promise_nothing_for_one() {
	project 'all: a b c d e f main' 'a b c d e f main: one two' 'a b c d e f: ; ./job 0.5 $@' \
		'main: ; ./job 0.5 $@ one two' 'one: ; ./job 1.1 $@' 'two: ; ./job 1.05 $@'
	record before --files -- make -j4
	lacks before serialized
}

a_prerequisite_that_makes_a_directory_is_split() {
	project 'all: out/a out/b' 'out/a out/b: | setup' 'out/a out/b: ; ./job 0.6 $@' \
		'setup: ; mkdir -p out; ./job 0.6 $@'
	record before --files -- make -j4
	has "$(finding before serialized)" "Steps waited for one that ran mkdir or ln. Give that command its own target."
	rm -r out setup
	printf '%s\n' 'all: setup out/a out/b' 'out/a out/b: | out ; ./job 0.6 $@' 'out: ; mkdir $@' \
		'setup: ; ./job 0.6 $@' >Makefile
	record after --files -- make -j4
	remedy_gains serialized .wall_ns
}

independent_lines_of_a_recipe() {
	project all: $'\t./job 0.4 a' $'\t./job 0.4 b' $'\t./job 0.4 c'
	record before --files -- make -j4
	has "$(finding before serialized)" "Give each line its own target."
	same "a b c" "$(path_of before)"
	printf '%s\n' 'all: a b c' 'a b c: ; ./job 0.4 $@' >Makefile
	record after --files -- make -B -j4
	lacks after serialized
	same 1 "$(jq '.critical_path | length' after.json)"
}

a_script_hears_nothing_of_j() {
	project
	record before --files -- sh -c './job 0.4 a; ./job 0.4 b; ./job 0.4 c; :'
	has "$(finding before serialized)" "A script ran"
	[[ $(jq .findings before.json) != *' -j'* ]]
	record after --files -- sh -c './job 0.4 a & ./job 0.4 b & ./job 0.4 c & wait'
	remedy_gains serialized .wall_ns
}

a_long_step_that_starts_late() {
	project 'all: a b c d e f long' 'a b c d e f: ; ./job 0.25 $@' 'long: ; ./job 1.4 $@'
	record before --files -- make -j2
	has "$(finding before long_step)" "Start it first."
	record after --files -- make -B -j2 long all
	remedy_gains long_step .wall_ns
	record one_slot --files -- make -B -j1 long a b c
	lacks one_slot long_step
}

a_long_step_that_can_be_split() {
	project 'all: long a b c' 'a b c: ; burn 20; touch $@' 'long: ; burn 800; touch $@' \
		'x y: ; burn 400; touch $@'
	record before --files -- make -j2
	has "$(finding before long_step)" "Split it."
	record after --files -- make -B -j2 x y a b c
	# The stake assumes one part for each CPU.
	remedy_gains long_step .span_ns '[.stake_ns, 400000000] | min'
}

a_sleeper_is_not_blamed_for_one_core() {
	project
	record both -- sh -c 'sleep 1.5 & burn 500; wait'
	same '[]' "$(jq -c '[.findings[] | select(.kind | IN("serial", "long_step")).evidence[].name] -
		["burn"]' both.json)"
}

one_source_compiled_three_times() {
	project 'all: a.o b.o c.o' 'a.o b.o c.o: shared.c ; cc -O2 -c -o $@ $<'
	write_source shared.c 100
	record before "$@" -- make
	same "$PWD/shared.c 3" "$(finding before duplicate_work '.evidence[] | "\(.target) \(.count)"')"
	record after "$@" -- make -B a.o
	remedy_gains duplicate_work .totals.cpu_ns.value .time_ns
}

# runs_of NAME PROGRAM: prints how many processes of that program the recording has.
runs_of() {
	ptally list --format json "$1.ptally" | jq --arg name "$2" '[.processes[] | select(.name == $name)] | length'
}

configure_and_libtool() {
	project
	printf '%s\n' 'AC_INIT([a], [1])' 'AM_INIT_AUTOMAKE([foreign])' LT_INIT \
		'AC_CONFIG_FILES([Makefile])' AC_OUTPUT >configure.ac
	printf '%s\n' 'lib_LTLIBRARIES = liba.la' 'liba_la_SOURCES = a.c' >Makefile.am
	write_source a.c 100
	autoreconf -i >/dev/null 2>&1
	record before --files -- sh -c './configure && make; :'
	has "$(finding before configure)" "Keep the configured tree, or use configure -C."

	rm a.lo
	record kept --files -- make
	lacks kept configure
	has "$(finding kept duplicate_work)" "Use --disable-static."
	same 2 "$(runs_of kept cc1)"

	./configure -C --disable-static >/dev/null
	rm a.lo
	record shared --files -- make
	lacks shared duplicate_work
	same 1 "$(runs_of shared cc1)"

	rm a.lo
	record cached --files -- sh -c './configure -C && make; :'
	(($(runs_of cached cc1) < $(runs_of before cc1) / 2))
}

a_command_that_runs_again() {
	project 'a b c: ; burn 150 0 input; touch $@'
	touch input
	record before --files -- make a b c
	has "$(finding before repeated)" "2 identical reruns"
	record after --files -- make -B a
	remedy_gains repeated .totals.cpu_ns.value .time_ns
}

different_files_of_one_name_are_no_repeat() {
	project
	# shellcheck disable=SC2016 # The traced shell expands it.
	record probes "$@" -- sh -c 'for n in $(seq 20); do echo "int a$n;" >conftest.c; cc -c conftest.c; done'
	lacks probes repeated duplicate_work serialized
}

# The truth is ccache's own count.
ccache_counts() {
	project 'all: a.o b.o c.o' 'CC = ccache gcc'
	write_source a.c 1 && write_source b.c 2 && write_source c.c 3
	make -s a.o b.o
	ccache -z >/dev/null
	record warm --files -- make -B -j2
	same "2 1" "$(finding warm ccache '"\(.hits) \(.misses)"')"
	same "2 1" "$(ccache --print-stats | awk '/_cache_hit/ { hits += $2 } /^cache_miss/ { misses = $2 }
		END { print hits, misses }')"
	lacks warm race duplicate_work
}

check full_slots_do_not_make_a_path 1
check full_slots_do_not_make_a_path 2
check a_missing_prerequisite_is_a_race
check two_writers_race
check a_replaced_file_was_read_too_soon
check taking_turns_under_flock_is_no_race
check tee_is_not_the_critical_path
check the_lines_of_a_recipe_stay_in_order 1
check the_lines_of_a_recipe_stay_in_order 2
check one_job_slot
check a_chain_needs_no_more_slots
check a_sub_make_without_the_jobserver
check notparallel
check a_needless_prerequisite
check two_generators_promise_nothing_for_one
check a_prerequisite_that_makes_a_directory_is_split
check a_prerequisite_that_only_one_step_needs
check independent_lines_of_a_recipe
check a_script_hears_nothing_of_j
check a_long_step_that_starts_late
check a_long_step_that_can_be_split
check a_sleeper_is_not_blamed_for_one_core
check one_source_compiled_three_times
check one_source_compiled_three_times --files
check configure_and_libtool
check a_command_that_runs_again
check different_files_of_one_name_are_no_repeat
check different_files_of_one_name_are_no_repeat --files
check ccache_counts
finish
