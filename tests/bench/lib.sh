# shellcheck shell=bash
# Sourced by the benchmarks: built programs on PATH, a scratch directory, cgroups, statistics.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

((EUID == 0)) || die "benchmarks need root"
run_make -s bench-programs >&2
PATH=$BUILD_DIR:$BUILD_DIR/tests/workloads:$BUILD_DIR/tests/bench:$PATH
export LC_ALL=C
SCRATCH=$(mktemp -d "${TMPDIR:-/var/tmp}/ptally-bench-XXXXXX")
CGROUP_MOUNT=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/self/mounts)
CGROUPS=$CGROUP_MOUNT$(sed -n 's/^0:://p' /proc/self/cgroup)/${SCRATCH##*/}
mkdir "$CGROUPS"

clean_up() {
	echo 1 >"$CGROUPS/cgroup.kill"
	while grep -q 'populated 1' "$CGROUPS/cgroup.events"; do sleep 0.05; done
	find "$CGROUPS" -depth -type d -exec rmdir {} +
	rm -rf "$SCRATCH"
}
trap clean_up EXIT

fresh_cgroup() {
	mktemp -d "$CGROUPS/XXXXXX"
}

cgroup_cpu_us() {
	awk '$1 == "usage_usec" { print $2 }' "$1/cpu.stat"
}

# cpu_us_of COMMAND...: runs it in silence, and prints the CPU time of all that it started.
cpu_us_of() {
	local cgroup

	cgroup=$(fresh_cgroup)
	in-cgroup "$cgroup" "$@" &>"$SCRATCH/output" || die "'$*' failed: $(<"$SCRATCH/output")"
	cgroup_cpu_us "$cgroup"
}

# hooks_us_in FILE: prints the time of ptally's hooks, from what `with-bpf-stats FILE` wrote.
# The other programs run inside the collector's system calls, so its own CPU has them.
hooks_us_in() {
	awk '/^(on|enter|before)_/ { ns += $4 } END { print int(ns / 1000) }' "$1.each"
}

# calc FORMAT EXPRESSION
calc() {
	awk "BEGIN { printf \"$1\", $2 }"
}

# spread FORMAT: reads a number a line, and prints "MEDIAN (LEAST to MOST)".
spread() {
	sort -g | awk -v f="$1" '{ v[NR] = $1 }
		END { printf f " (" f " to " f ")\n", v[int((NR + 1) / 2)], v[1], v[NR] }'
}

now_us() {
	echo "${EPOCHREALTIME/./}"
}

# await_text FILE PATTERN: waits for a program in the background to print that it is ready.
await_text() {
	for _ in {1..1200}; do
		! grep -qs "$2" "$1" || return 0
		sleep 0.05
	done
	die "no '$2' in: $(<"$1")"
}

# stop_cgroup DIRECTORY: interrupts all that it holds, and waits until it is empty.
stop_cgroup() {
	xargs -r kill -TERM <"$1/cgroup.procs" 2>/dev/null || true
	while grep -q 'populated 1' "$1/cgroup.events"; do sleep 0.05; done
}

KERNEL_SOURCE=${XDG_CACHE_HOME:-$HOME/.cache}/ptally/linux-source-6.1
KERNEL_MAKE=(make -s -C "$KERNEL_SOURCE" "O=$SCRATCH/kernel")

# This needs the packages of bench-kernel.
unpack_kernel() {
	if [[ ! -d $KERNEL_SOURCE ]]; then
		mkdir -p "${KERNEL_SOURCE%/*}"
		tar -C "${KERNEL_SOURCE%/*}" -xf /usr/src/linux-source-6.1.tar.xz
	fi
}

# Leaves an empty tinyconfig tree for KERNEL_MAKE.
configure_kernel() {
	unpack_kernel
	rm -rf "$SCRATCH/kernel"
	"${KERNEL_MAKE[@]}" tinyconfig >/dev/null
}

# Runs a command where tracefs is mounted, as some peers need, and leaves the host's mounts alone.
# shellcheck disable=SC2016,SC2034 # for the inner shell, and for the scripts that source this file
WITH_TRACEFS=(unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' sh)
