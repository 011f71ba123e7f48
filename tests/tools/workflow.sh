#!/bin/bash
# Runs the shell steps of the workflow in docs/ci.md as GitHub's runner would, with a directory in the
# place of its cache.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

# Writes each step's event (if it has a condition), action and script to steps/N.{if,uses,run}.
mkdir steps cache project
awk '/^```/ { inside = $0 == "```yaml"; next }
	!inside { next }
	/^      - / { step = "steps/" ++count; in_script = 0 }
	in_script { print substr($0, 11) >(step ".run") }
	/ run: \|$/ { in_script = 1 }
	/ uses: / { print $NF >(step ".uses") }
	/^        if: / { print substr($NF, 2, length($NF) - 2) >(step ".if") }
	END { print count >"steps/count" }' "$TOP/docs/ci.md"

# The compiler uses as many milliseconds of CPU as its source says.
cat >project/cc <<-EOF
	#!/bin/sh
	"$BUILD_DIR/tests/workloads/burn" "\$(cat "\$2")"
EOF
chmod +x project/cc
printf 'all: a b\na b:\n\t./cc -c $@.c\n' >project/Makefile
echo 40 >project/a.c
echo 150 >project/b.c

# run_job EVENT NUMBER [PTALLY]: leaves the job's summary in the file `summary`.
run_job() (
	export RUNNER_TEMP=$SCRATCH/temp GITHUB_PATH=$SCRATCH/path GITHUB_STEP_SUMMARY=$SCRATCH/summary
	export GITHUB_RUN_NUMBER=$2 PTALLY_URL=file://${3:-$BUILD_DIR/ptally}
	rm -rf "$RUNNER_TEMP" "$GITHUB_PATH" summary
	mkdir "$RUNNER_TEMP"
	for step in $(seq -f "$SCRATCH/steps/%g" "$(<steps/count)"); do
		[[ ! -e $step.if || $(<"$step.if") == "$1" ]] || continue
		case $(cat "$step.uses" 2>/dev/null) in
		actions/cache/restore@*) [[ ! -e cache/baselines ]] || cp -r cache/baselines temp ;;
		actions/cache/save@*) rm -rf cache/baselines && cp -r temp/baselines cache ;;
		'') (cd project && PATH=$(cat "$GITHUB_PATH" 2>/dev/null):/usr/bin:/bin bash -e "$step.run") || exit ;;
		esac
	done >log 2>&1
)

passes_without_a_baseline() {
	run_job pull_request 1 || die "$(<log)"
	has "$(<log)" "no baseline yet"
	has "$(<summary)" "ptally report"
}

kept_numbers() {
	find cache/baselines -type f -printf '%f\n' | sort -n | cut -d. -f1 | xargs
}

keeps_the_last_five() {
	for number in {6..11}; do
		run_job push "$number" || die "$(<log)"
	done
	same "7 8 9 10 11" "$(kept_numbers)"
}

keeps_no_build_that_was_not_captured() {
	printf '#!/bin/sh\nexec setpriv --bounding-set=-all %s "$@"\n' "$BUILD_DIR/ptally" >unprivileged
	run_job push 12 "$SCRATCH/unprivileged" || die "$(<log)"
	has "$(<log)" "wait4"
	same "7 8 9 10 11" "$(kept_numbers)"
}

passes_the_same_build() {
	run_job pull_request 12 || die "$(<log)"
	has "$(<summary)" "**Passed:**"
}

fails_one_slower_file() {
	local status=0

	echo 120 >project/a.c
	run_job pull_request 13 || status=$?
	same 3 "$status"
	has "$(<summary)" "; a.c ("
}

passes_with_a_damaged_baseline() {
	echo damaged >cache/baselines/7.ptally
	run_job pull_request 14 || die "$(<log)"
	has "$(<log)" "::warning::"
}

check passes_without_a_baseline
check keeps_the_last_five
check keeps_no_build_that_was_not_captured
check passes_the_same_build
check fails_one_slower_file
check passes_with_a_damaged_baseline
finish
