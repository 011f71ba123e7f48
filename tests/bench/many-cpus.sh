#!/bin/bash
# Usage: tests/bench/many-cpus.sh [CPUS]...
#
# Boots guests with 16 and 64 vCPUs, starts processes on every CPU, and compares ptally's total with
# the cgroup's. It also prints the memory of the maps. Emulation says nothing about speed.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-peers
(($#)) || set -- 16 64
cat >"$SCRATCH/work" <<'END'
#!/bin/busybox sh
set -e
cgroup=/sys/fs/cgroup/work
mkdir $cgroup
ptally record --cgroup $cgroup -o /tmp/out 2>/tmp/log &
recorder=$!
until grep -q ready /tmp/log; do sleep 1; done
for cpu in $(seq 0 $(($(nproc) - 1))); do
	taskset -c "$cpu" in-cgroup $cgroup storm exec 8 &
	storms="$storms $!"
done
wait $storms
awk '/^memlock:/ { own = $2 } /^map_id:/ && !seen[$2]++ { bytes += own } END { print bytes }' /proc/$recorder/fdinfo/*
kill $recorder
wait
awk '$1 == "usage_usec" { print $2 }' $cgroup/cpu.stat
ptally report --format json /tmp/out
END
chmod +x "$SCRATCH/work"
for cpus; do
	"$TOP/scripts/guest" --cpus "$cpus" --memory 2048 --add "$SCRATCH/work:/work" 6.12 /work >"$SCRATCH/out"
	jq -sr --arg cpus "$cpus" '. as [$maps, $truth, $report] | $report |
		"\($cpus) CPUs: \(.processes) processes, \(.loss.events) events lost; CPU \(.totals.cpu_ns.value / 1000 | floor) us, " +
		"the cgroup \($truth) us; maps \($maps / 104857.6 | round / 10) MiB"' "$SCRATCH/out"
	jq -se '.[2].processes == '"$((9 * cpus))"' and (.[2].totals.cpu_ns.value / 1000 - .[1] | fabs) < 2' \
		"$SCRATCH/out" >/dev/null || die "that is not exact: $(jq -sc '.[2] | .loss, .totals.cpu_ns, .still_running' "$SCRATCH/out")"
done
