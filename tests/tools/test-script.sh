#!/bin/bash
# Tests what scripts/test does without root. It runs a copy of the script in a tree of its own, in
# which every stage passes at once.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

# write_script PATH COMMAND
write_script() {
	printf '#!/bin/sh\n%s\n' "$2" | install -D /dev/stdin "$1"
}

make_tree() {
	local program

	install -D "$TOP/scripts/test" scripts/test
	install -D "$TOP/scripts/lib/common.sh" scripts/lib/common.sh
	for program in scripts/setup build/tests/unit build/tests/live tests/tools/example.sh; do
		write_script "$program" true
	done
	write_script bin/sudo false
	echo 'test-programs:' >Makefile
	((EUID != 0)) || chown -R 65534 .
}

# run_without_root CI STAGE...: prints the script's output and then its exit status.
run_without_root() {
	local become=() status=0

	((EUID != 0)) || become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${become[@]}" env -i "CI=$1" "PATH=$SCRATCH/bin:/usr/bin:/bin" scripts/test "${@:2}" 2>&1 ||
		status=$?
	echo "status $status"
}

a_developer_is_told_what_was_left_out() {
	local output

	output=$(run_without_root '' unit host tools)
	has "$output" 'not run: host, which needs root'
	has "$output" 'not run: tests/tools/example.sh, which needs root'
	has "$output" $'2 passed, 0 failed\nstatus 0'
}

ci_fails_if_a_stage_is_left_out() {
	local output

	output=$(run_without_root true unit host tools)
	has "$output" $'== host failed\nhost needs root'
	has "$output" $'2 passed, 2 failed\nstatus 1'
}

ci_passes_if_no_stage_needs_root() {
	has "$(run_without_root true unit)" $'2 passed, 0 failed\nstatus 0'
}

make_tree
check a_developer_is_told_what_was_left_out
check ci_fails_if_a_stage_is_left_out
check ci_passes_if_no_stage_needs_root
finish
