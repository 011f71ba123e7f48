#!/usr/bin/env bash
# Runs the examples of every --help, and the ```sh blocks of README.md and docs/*.md, each page's in
# order. Leaves out docs/testing.md and the lines that start with scripts/, which would install
# packages or run this very test. Also checks the pages' relative links. Needs root.
#
# Each page has a copy of a tiny make project and its build.ptally, and its own pid, mount, network
# and cgroup namespaces, so `--all`, a port or a service's name reaches nothing of this machine's.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

HANG_LIMIT_S=300
FENCE='```'
export REAL_PTALLY=$BUILD_DIR/ptally PATH=$SCRATCH/bin:$PATH HOME=$SCRATCH LC_ALL=C.UTF-8 TERM=xterm
unset MAKEFLAGS BUILD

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

# Process 1 of a page's namespaces. Prints each command before it runs, so that a log ends with
# the one that failed.
enter_and_run() {
	ip link set lo up
	umount -Rl /sys/fs/cgroup
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
	mkdir -p /sys/fs/cgroup/system.slice/cron.service
	mount -t tmpfs tmpfs /var/lib
	# 141 is a reader such as head that has seen enough.
	bash -o pipefail -c "trap 'status=\$?; ((status == 141)) || exit \$status' ERR; set -v; . '$1'"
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

collect_examples() {
	local page command

	for page in "${pages[@]}"; do
		[[ $page == */testing.md ]] ||
			awk '/^```/ { inside = $0 == "```sh"; next } inside && !/^scripts\//' "$page" \
				>"examples/${page##*/}"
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

# As GitHub makes them from headings.
anchors_of() {
	sed -n 's/^#\+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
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
done
finish
