#!/bin/bash
# Usage: tests/tools/cgroup-v1.sh
#
# Checks a container's own figures and an OOM kill on a host that has only cgroup v1. It boots a 6.1
# guest of its own, because a controller that has been used in v2 cannot be moved.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

cat >work <<'END'
set -e
umount /sys/fs/cgroup
mount -t tmpfs tmpfs /sys/fs/cgroup
container=docker/$(printf '%064d' 7)
for controllers in cpu,cpuacct memory; do
	mkdir /sys/fs/cgroup/$controllers
	mount -t cgroup -o $controllers cgroup /sys/fs/cgroup/$controllers
	mkdir -p /sys/fs/cgroup/$controllers/$container
done
cpu=/sys/fs/cgroup/cpu,cpuacct/$container memory=/sys/fs/cgroup/memory/$container
echo 25000 >$cpu/cpu.cfs_quota_us
echo 16M >$memory/memory.limit_in_bytes
enter="echo \$\$ >$cpu/cgroup.procs; echo \$\$ >$memory/cgroup.procs"

ptally serve --store /var/tmp/store 2>/tmp/log &
server=$!
until grep -q ready /tmp/log; do kill -0 $server; usleep 100000; done
sh -c "$enter; burn 200; dd if=/dev/zero of=/tmp/held bs=1M count=8 2>/dev/null; exec pause" &
until pidof pause >/dev/null; do usleep 100000; done
until [ "$(cut -d ' ' -f 3 "/proc/$(pidof pause)/stat")" = S ]; do usleep 100000; done
wget -qO- 127.0.0.1:9747/metrics | sed -n 's/^ptally_container_\([a-z_]*\){.*} /\1 /p'
echo "usage $(cat $cpu/cpuacct.usage)"
cat $cpu/cpu.stat
sh -c "$enter; echo 1000 >/proc/self/oom_score_adj; exec peak 64" || true
kill $server
wait $server
ptally report /var/tmp/store --container 000000
END
"$TOP/scripts/guest" --timeout 300 --add work:/work 6.1 sh /work >output || die "$(cat output)"

value() {
	awk -v key="$1" '$1 == key { print $2 }' output
}

# is_near KEY UNIT TRUTH MARGIN
is_near() {
	awk -v value="$(value "$1")" -v unit="$2" -v truth="$3" -v margin="$4" \
		'BEGIN { exit !(value != "" && truth > 0 && (value * unit - truth) ^ 2 <= margin ^ 2) }' ||
		die "$1 is not near $3 in: $(cat output)"
}

figures_are_the_cgroups() {
	is_near cpu_seconds_total 1e9 "$(value usage)" 1e6
	is_near throttled_seconds_total 1e9 "$(value throttled_time)" 2e8
	is_near memory_working_set_bytes 1 9437184 1048576
	same 0.25 "$(value cpu_limit_cores)"
	same 16777216 "$(value memory_limit_bytes)"
}

the_oom_kill_is_explained() {
	has "$(cat output)" 'limit     16.0MiB, that of'
	has "$(cat output)" 'trigger   peak'
	has "$(cat output)" 'tmpfs and shared memory 8.'
}

check figures_are_the_cgroups
check the_oom_kill_is_explained
finish
