#!/usr/bin/env bash
# Runs the examples of every --help, and the ```sh blocks of README.md and docs/*.md, each page's in
# order. Leaves out docs/testing.md and the lines that start with scripts/, which would install
# packages or run this very test. An ```output block shows what the ```sh block before it prints,
# and is compared with that by lib/shown-output.awk. Also checks the pages' relative links, and the
# messages that docs/troubleshooting.md quotes. Needs root.
#
# Each page has a copy of a tiny make project and its build.ptally, and its own pid, mount, network
# and cgroup namespaces, so `--all`, a port or a service's name reaches nothing of this machine's.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

HANG_LIMIT_S=300
FENCE='```'
export REAL_PTALLY=$BUILD_DIR/ptally PATH=$SCRATCH/bin:$PATH HOME=$SCRATCH LC_ALL=C.UTF-8 TERM=xterm
unset MAKEFLAGS BUILD COLUMNS

cgroup_mount=$(findmnt -nfo TARGET -t cgroup2) || die "no cgroup2 is mounted"
cgroup=$(mktemp -d "$cgroup_mount$(sed -n 's/^0:://p' /proc/self/cgroup)/ptally-docs.XXXXXX")
trap 'find "$cgroup" -depth -type d -delete; rm -rf "$SCRATCH"' EXIT

prepare_project() {
	mkdir -p bin project/build examples logs
	ln -s "$TOP/tests/tools/lib/example-ptally" bin/ptally
	ln -s "$SCRATCH/bin/ptally" project/build/ptally
	# This is root already, and the real sudo would drop PATH.
	printf '#!/bin/sh\nexec env "$@"\n' >bin/sudo
	chmod +x bin/sudo
	# A person would wait for a server's "ready" before asking it.
	printf '%s\n' retry=60 retry-delay=1 retry-connrefused 'noproxy=*' >.curlrc
	cp "$TOP/tests/tools/lib/project.mk" project/Makefile
	(cd project && ptally run --quiet --states --files -o build.ptally -- make -s -j4)
}

# Process 1 of a page's namespaces. Prints the command that fails, which ends the log.
enter_and_run() {
	ip link set lo up
	umount -Rl /sys/fs/cgroup
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
	mkdir -p /sys/fs/cgroup/system.slice/cron.service
	mount -t tmpfs tmpfs /var/lib
	# 141 is a reader such as head that has seen enough.
	bash -o pipefail -c "trap 'status=\$?; ((status == 141)) ||
		{ echo \"failed: \$BASH_COMMAND\"; exit \$status; }' ERR; . '$1'"
}

run_examples() {
	local name=${1##*/}

	cp -a project "$name.d"
	cd "$name.d"
	mkdir "$cgroup/$name"
	echo "$BASHPID" >"$cgroup/$name/cgroup.procs"
	# A background job ignores SIGINT, which the examples must not inherit.
	exec timeout -s KILL "$HANG_LIMIT_S" env --default-signal \
		unshare --pid --kill-child --mount-proc --net --cgroup \
		bash -euc "$(declare -f enter_and_run); enter_and_run '$1'; exit"
}

# Prints a page's sh blocks as one script, which announces each block in its output.
script_of() {
	awk '/^```/ { inside = $0 == "```sh"; blocks += inside; announced = 0; next }
		inside && !/^scripts\// { if (!announced++) print "echo; echo @block " blocks; print }' "$1"
}

collect_examples() {
	local page command

	for page in "${pages[@]}"; do
		[[ $page == */testing.md ]] || script_of "$page" >"examples/${page##*/}"
	done
	"$REAL_PTALLY" --help | sed -n '/^Example/,/^$/s/^  //p' >examples/help
	find examples -type f -empty -delete
	for command in $(listed_commands); do
		"$REAL_PTALLY" "$command" --help | sed -n '/^Examples:/,$s/^  //p' >"examples/help-$command"
	done
}

examples_work() {
	[[ -s examples/$1 ]] || die "$1 has no example"
	[[ -e logs/$1.ok ]] || die "$(tail -n 8 "logs/$1" | cut -c -300)"
}

# compare_output PAGE LOG
compare_output() {
	awk -f "$TOP/tests/tools/lib/shown-output.awk" "$2" "$1"
}

shown_output_is_real() {
	compare_output "$TOP/docs/$1" "logs/$1"
}

other_output_is_noticed() {
	local wrong

	printf '%s\n' '@block 1' 'wall 1.5s (exit 0)' '@block 2' 'CPU 20ms' >sample.log
	printf '%s\n' "${FENCE}sh" "$FENCE" "${FENCE}output" 'wall 980ms (exit 0)' "$FENCE" >sample.md
	compare_output sample.md sample.log
	for wrong in 'time 980ms (exit 0)' 'wall 980ms' 'wall (exit 0) 1s 2s' 'CPU 20ms' 'time ...' '...'; do
		sed "4c\\$wrong" sample.md >wrong.md
		if compare_output wrong.md sample.log >/dev/null; then die "'$wrong' passed"; fi
	done
}

# The README's first output is an excerpt of the tutorial's, which is compared with a real run.
readme_quotes_the_tutorial() {
	local excerpt

	excerpt=$(sed -n "/^${FENCE}text/,/^$FENCE\$/p" "$TOP/README.md" | grep -v "^$FENCE\|^\\$ \|^\$")
	same "$excerpt" "$(grep -xFf "$TOP/docs/getting-started.md" <<<"$excerpt")"
}

quoted_messages_exist() {
	local messages message

	# shellcheck disable=SC2016 # the backquotes are Markdown's
	messages=$(sed -n 's/^| `\([^`]*\)` |.*/\1/p' "$TOP/docs/troubleshooting.md" | grep .)
	while read -r message; do
		grep -qF -- "$message" "$REAL_PTALLY" || die "ptally has no message '$message'"
	done <<<"$messages"
}

readme_lists_every_page() {
	local page

	for page in "$TOP"/docs/*.md; do
		grep -qF "(docs/${page##*/})" "$TOP/README.md" || die "the README does not link to ${page##*/}"
	done
}

# As GitHub makes them from headings.
anchors_of() {
	sed -n "/^$FENCE/,/^$FENCE/d; s/^#\\+ //p" "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

links_resolve() {
	local link file

	while read -r link; do
		file=$TOP/$1
		[[ $link == '#'* ]] || file=${file%/*}/${link%%#*}
		[[ -e $file ]] || die "$1 links to $link, which is missing"
		[[ $link != *'#'* ]] || grep -qxF -- "${link#*#}" <(anchors_of "$file") ||
			die "$1 links to $link, but there is no such heading"
	done < <(sed "/^$FENCE/,/^$FENCE/d" "$TOP/$1" | grep -o '\]([^):]*)' | sed 's/^](//; s/)$//')
}

pages=("$TOP/README.md" "$TOP"/docs/*.md)
prepare_project
collect_examples
# Several at once, because the project mostly sleeps.
for script in "$SCRATCH"/examples/*; do
	while (($(jobs -rp | wc -l) >= 4)); do wait -n || true; done
	log=$SCRATCH/logs/${script##*/}
	(run_examples "$script") </dev/null >"$log" 2>&1 && touch "$log.ok" &
done
wait

echo "left out: docs/testing.md, and lines that start with scripts/"
for script in examples/*; do
	check examples_work "${script##*/}"
done
for page in "${pages[@]}"; do
	check links_resolve "${page#"$TOP"/}"
	if grep -qx "${FENCE}output" "$page"; then check shown_output_is_real "${page##*/}"; fi
done
check other_output_is_noticed
check readme_quotes_the_tutorial
check readme_lists_every_page
check quoted_messages_exist
finish
