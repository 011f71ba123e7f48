#!/bin/bash
# Usage: tests/tools/build-graphs.sh
#
# Builds a small project with each of five build systems, and compares the graph with the dependencies
# that the build system knows. Then gives the recordings to the readers that use the graph. Needs root.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"
# shellcheck source=tests/tools/lib/graphs.sh
. "$TOP/tests/tools/lib/graphs.sh"

use_system_toolchains

# A program that the build makes writes table.h, which one of the library's two files includes.
write_c_sources() {
	printf '#include <stdio.h>\nint main(void) { return puts("#define SIZE 3") < 0; }\n' >generate.c
	echo 'int one(void), two(void);' >common.h
	printf '#include "common.h"\n#include "table.h"\nint one(void) { return SIZE; }\n' >one.c
	printf '#include "common.h"\nint two(void) { return LEVEL; }\n' >two.c
	printf '#include "common.h"\nint main(void) { return one() + two() != 5; }\n' >main.c
}

prepare_make() {
	write_c_sources
	cat >Makefile <<-'END'
		CFLAGS = -MD -DLEVEL=2
		app: main.o lib.a ; cc -o $@ $^
		lib.a: one.o two.o ; ar rc $@ $^
		one.o: table.h
		table.h: generate ; ./generate >$@.tmp && mv $@.tmp $@
		generate: generate.c ; cc -o $@ $<
		-include *.d
	END
	command=(make -jJOBS) truth=(make)
}

prepare_ninja() {
	write_c_sources
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.13)
		project(app C)
		add_compile_definitions(LEVEL=2)
		add_executable(generate generate.c)
		add_custom_command(OUTPUT table.h COMMAND generate >table.h DEPENDS generate)
		add_library(lib STATIC one.c two.c table.h)
		add_executable(app main.c)
		target_link_libraries(app lib)
	END
	cmake -G Ninja -DCMAKE_C_COMPILER_WORKS=1 -DCMAKE_EXPORT_COMPILE_COMMANDS=1 .
	command=(ninja -jJOBS) truth=(ninja)
}

configure_autotools() {
	mkdir "$SCRATCH/configured" && cd "$_"
	write_c_sources
	printf '%s\n' 'AC_INIT([app], [1])' 'AM_INIT_AUTOMAKE([foreign])' AC_PROG_CC AC_PROG_RANLIB \
		'AC_CONFIG_FILES([Makefile])' AC_OUTPUT >configure.ac
	cat >Makefile.am <<-'END'
		AM_CPPFLAGS = -DLEVEL=2
		noinst_PROGRAMS = generate app
		noinst_LIBRARIES = lib.a
		lib_a_SOURCES = one.c two.c
		app_SOURCES = main.c
		app_LDADD = lib.a
		one.o: table.h
		table.h: generate ; ./generate >$@
	END
	autoreconf -i 2>&1
	ptally run --quiet --files -o ../configure.ptally -- ./configure
}

prepare_autotools() {
	[[ -d ../configured ]] || (configure_autotools)
	cp -a ../configured/. .
	command=(make -jJOBS) truth=(make)
}

# write_crate DIRECTORY NAME DEPENDENCY FILE CODE
write_crate() {
	mkdir -p "$1/src"
	printf '[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n' "$2" >"$1/Cargo.toml"
	[[ -z $3 ]] || echo "$3 = { path = \"$SCRATCH/${PWD##*/}/$3\" }" >>"$1/Cargo.toml"
	echo "$5" >"$1/src/$4"
}

prepare_cargo() {
	write_crate low low '' lib.rs 'include!(concat!(env!("OUT_DIR"), "/size.rs"));'
	echo 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/size.rs",
		"pub const SIZE: i32 = 3;").unwrap() }' >low/build.rs
	write_crate high high low lib.rs 'pub fn size() -> i32 { low::SIZE }'
	write_crate . app high main.rs 'fn main() { std::process::exit(high::size()) }'
	command=(cargo build --quiet --offline -jJOBS) truth=(cargo)
}

prepare_go() {
	mkdir low left right
	printf 'module example.com/app\ngo 1.19\n' >go.mod
	echo 'package low; func Size() int { return 3 }' >low/low.go
	for side in left right; do
		echo "package $side; import \"example.com/app/low\"; func Size() int { return low.Size() }" >$side/$side.go
	done
	echo 'package main; import ("example.com/app/left"; "example.com/app/right")
		func main() { println(left.Size() + right.Size()) }' >main.go
	export GOCACHE=$PWD.cache GOPATH=$PWD.path
	command=(go build -p JOBS .) truth=(go .)
}

the_comparison_notices_a_missing_edge() {
	cd make-2
	ptally graph --format json ../make-2.ptally | jq 'del(.edges[] | select(.file // "" | endswith("table.h")))' >../cut.json
	touch -d '1 hour ago' ../old
	has "$("$NODE" "$TOP/tests/tools/graph-truth.js" make ../cut.json ../old 2>&1 || true)" "missed: $PWD/table.h"
}

configure_repeats_nothing() {
	same '[]' "$(ptally report --format json configure.ptally |
		jq -c '[.findings[].kind | select(IN("repeated", "duplicate_work", "race"))]')"
}

graphviz_reads_the_dot() {
	same "$(ptally graph --format json make-2.ptally | jq -r '"\(.steps | length) \(.edges | length)"')" \
		"$(ptally graph --format dot make-2.ptally | gc -ne | awk '{ print $1, $2 }')"
}

# rebuild NAME [ARGUMENT]...: runs make again in the directory of make-2, and compares the two builds.
rebuild() {
	ptally run --quiet --files -o "../$1.ptally" -- make -s -j2 "${@:2}" >/dev/null
	ptally why --format json ../base.ptally "../$1.ptally" | sed "s|$PWD/||g" >../why.json
}

fresh_build() {
	cd "$(mktemp -d "$SCRATCH/XXXXXX")"
	prepare_make
	(($# == 0)) || printf '%s\n' "$@" >>Makefile
	ptally run --quiet --files -o ../base.ptally -- make -s -j2
	sleep 0.02
}

reasons() {
	jq -r '[.steps[] | "\(.target):\(.reason)"] | sort | join(" ")' ../why.json
}

causes() {
	jq -r '[.causes[] | "\(.path // .arguments):\(.steps)"] | sort | join(" ")' ../why.json
}

# The truth is what make itself runs after the file has been touched.
a_file_costs_what_make_rebuilds() {
	fresh_build
	touch "$1"
	rebuild touched
	ptally graph --format json ../base.ptally >../graph.json
	same "$(jq -rs --arg top "$PWD/" '[.[0].steps[].target | $top + .] as $ran |
		[.[1].steps[] | select(.target | IN($ran[])).cpu_ns] | "\(length) \(add)"' ../why.json ../graph.json)" \
		"$(ptally files --format json ../base.ptally |
			jq -r --arg path "$PWD/$1" '.files[] | select(.path == $path) | "\(.rebuild_steps) \(.rebuild_cpu_ns)"')"
	same "$1:$(jq '.steps | length' ../why.json)" "$(causes)"
}

system_files_need_all() {
	same 0 "$(ptally files --format csv make-2.ptally | grep -c ^/usr/ || true)"
	has "$(ptally files --all --format csv make-2.ptally)" /usr/include/stdio.h,1,0,5,
}

why_names_a_header() {
	fresh_build
	touch generate.c two.c
	rebuild header
	same "app:dependency_rebuilt generate.c:input_changed lib.a:dependency_rebuilt one.c:dependency_rebuilt \
table.h:dependency_rebuilt two.c:input_changed" "$(reasons)"
	same "generate.c:5 two.c:3" "$(causes)"
}

why_names_a_flag() {
	fresh_build
	rm ./*.o
	rebuild flag CFLAGS='-MD -DLEVEL=7'
	same "-DLEVEL=2 -> -DLEVEL=7:5" "$(causes)"
	has "$(reasons)" main.c:command_changed
}

why_names_a_rule_that_always_runs() {
	fresh_build .PHONY:\ table.h
	rebuild always
	same "app:dependency_rebuilt lib.a:dependency_rebuilt one.c:dependency_rebuilt table.h:nothing_changed" "$(reasons)"
	same table.h:4 "$(causes)"
	has "$(ptally why ../base.ptally ../always.ptally)" "no change seen  table.h"
}

why_names_a_missing_output() {
	fresh_build
	rm two.o
	rebuild missing
	has "$(ptally why ../base.ptally ../missing.ptally)" "missing output  two.o"
	has "$(reasons)" two.c:nothing_changed
}

# The assembler removes its old output and creates a new one.
why_takes_no_replaced_output_for_missing() {
	fresh_build 'two.o: Makefile'
	touch Makefile
	rebuild replaced
	has "$(ptally why ../base.ptally ../replaced.ptally)" "no change seen  two.c"
	has "$(ptally why ../base.ptally ../replaced.ptally)" "a changed Makefile"
}

why_passes_over_the_members_of_an_archive() {
	fresh_build 'part.a: one.o two.o ; ar rc $@ $?' 'app: | part.a'
	touch two.c
	rebuild member
	same two.c:4 "$(causes)"
}

why_names_a_response_file() {
	# shellcheck disable=SC2016 # It is make's variable.
	fresh_build 'app: | flagged.o' 'flagged.o: ; $(file >flags,-c main.c $(MORE)) cc @flags -o $@; rm flags'
	rm flagged.o
	rebuild response MORE=-O2
	same flags:1 "$(causes)"
}

why_names_a_new_source() {
	fresh_build
	echo 'int three;' >three.c
	rebuild new three.o
	same three.c:new "$(reasons)"
	same three.c:1 "$(causes)"
}

why_passes_over_cmakes_bookkeeping() {
	cd "$(mktemp -d "$SCRATCH/XXXXXX")"
	echo 'int main(void) { return 0; }' >main.c
	printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' 'project(app C)' 'add_executable(app main.c)' >CMakeLists.txt
	cmake -DCMAKE_C_COMPILER_WORKS=1 . >/dev/null
	ptally run --quiet --files -o ../base.ptally -- make -s -j2 >/dev/null
	has "$(ptally graph ../base.ptally)" " cc app "
	[[ $(ptally graph ../base.ptally) != *" 0  cmake "* ]]
	has "$(ptally graph --top 99 ../base.ptally)" " 0  cmake "
	rebuild idle
	same '[]' "$(jq -c .causes ../why.json)"
	touch main.c
	rebuild edited
	same main.c:2 "$(causes)"
}

# Go puts a new id and a new temporary directory into every command.
why_sees_through_go() {
	cd go-2
	export GOCACHE=$PWD.cache GOPATH=$PWD.path
	echo 'func More() int { return 1 }' >>left/left.go
	cp ../go-2.ptally ../base.ptally
	ptally run --quiet --files -o ../again.ptally -- go build -p 2 .
	ptally why --format json ../base.ptally ../again.ptally | sed "s|$PWD/||g" >../why.json
	same left/left.go:3 "$(causes)"
}

readers_ask_for_files() {
	has "$(ptally files "$TOP/tests/golden/plain.ptally" 2>&1 || true)" "run --files"
	has "$(ptally why make-2.ptally "$TOP/tests/golden/plain.ptally" 2>&1 || true)" "run --files"
}

# CMake's own database lacks only the options for dependency files.
the_database_is_cmakes() {
	same "$(jq -r '.[] | "\(.directory) \(.file) \(.command)"' ninja-2/compile_commands.json | tr -s ' ' | sort)" \
		"$(ptally export ninja-2.ptally --format compile-commands |
			jq -r '.[] | "\(.directory) \(.file) \(.arguments | join(" "))"' |
			sed 's/ -MD -MT [^ ]* -MF [^ ]*//' | sort)"
}

# two.c compiles only with the macro that its command defines.
clangd_accepts_the_database() {
	cd make-2
	has "$(clangd --check=two.c 2>&1 || true)" "undeclared identifier 'LEVEL'"
	ptally export ../make-2.ptally -o compile_commands.json
	has "$(clangd --check=two.c 2>&1)" "0 errors"
}

each_source_gets_its_own_command() {
	cd make-1
	ptally run --quiet -o ../several.ptally -- sh -c 'cc -DLEVEL=2 -include common.h main.c one.c two.c
		cc -E two.c >/dev/null; ccache cc -c main.c'
	same "cc -DLEVEL=2 -include common.h main.c
cc -DLEVEL=2 -include common.h one.c
cc -DLEVEL=2 -include common.h two.c
ccache cc -c main.c" "$(ptally export ../several.ptally --format compile-commands | jq -r '.[].arguments | join(" ")')"
}

edges_are_flows() {
	local links

	links=$(ptally graph --format json make-2.ptally | jq '[.edges[] | [.from, .to]] | unique | length')
	ptally export make-2.ptally --format perfetto -o - |
		protoc -I "$TOP/tests/tools" --decode Trace perfetto.proto >decoded
	same "$(seq "$links")" "$(sed -n 's/^ *flow_ids: //p' decoded | sort -n)"
	same "$(seq "$links")" "$(sed -n 's/^ *terminating_flow_ids: //p' decoded | sort -n)"
	has "$(ptally export make-2.ptally --format chrome -o - | jq -r '.traceEvents as $all | $all |
		map(select(.cat == "edge")) | group_by(.id)[] | sort_by(.ts) |
		map(. as $flow | $all[] | select(.ph == "X" and .tid == $flow.tid and .ts == $flow.ts).name) |
		join(" > ")')" " table.h > cc one.c"
}

for project in make ninja autotools cargo go; do
	for jobs in 1 2 16; do
		check graph_is_true "$project" "$jobs"
	done
done
check the_comparison_notices_a_missing_edge
check configure_repeats_nothing
check graphviz_reads_the_dot
check a_file_costs_what_make_rebuilds common.h
check a_file_costs_what_make_rebuilds generate.c
check system_files_need_all
check why_names_a_header
check why_names_a_flag
check why_names_a_rule_that_always_runs
check why_names_a_missing_output
check why_takes_no_replaced_output_for_missing
check why_passes_over_the_members_of_an_archive
check why_names_a_response_file
check why_names_a_new_source
check why_passes_over_cmakes_bookkeeping
check why_sees_through_go
check readers_ask_for_files
check the_database_is_cmakes
check clangd_accepts_the_database
check each_source_gets_its_own_command
check edges_are_flows
finish
