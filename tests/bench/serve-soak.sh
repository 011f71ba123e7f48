#!/bin/bash
# Usage: tests/bench/serve-soak.sh [CGROUPS [PROCESSES_IN_EACH [IDLE_SECONDS]]]
#
# Holds `ptally serve` to its budgets, with default options: the cost of watching 2,000 idle
# processes; then its memory while 5,000 containers of 400 processes come and go; then the time
# that a scrape of 2,000 groups takes. It needs several minutes, and arguments make it smaller.

[[ ${1:-} != -* ]] || { sed -n '2,/^$/s/^# \{0,1\}//p' "$0" && exit; }
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-serve
cgroups=${1:-5000} each=${2:-400} idle_seconds=${3:-60}
rounds=10
cd "$SCRATCH"

# Sets `watched`, `url`, and `own`: the server's cgroup, whose counters are the truth about its cost.
start_server() {
	watched=$(fresh_cgroup) own=$(fresh_cgroup)
	: >log
	in-cgroup "$own" ptally serve --cgroup "$watched" --listen 127.0.0.1:0 2>log &
	server=$!
	until url=$(grep -o 'http://[^ ]*' log); do
		kill -0 "$server" || die "$(cat log)"
		sleep 0.1
	done
}

stop_server() {
	kill "$(cat "$own/cgroup.procs")"
	wait "$server"
}

# total NAME: the sum of that metric in the file `page`.
total() {
	awk -v name="$1" '$0 ~ "^" name "[{ ]" { sum += $NF } END { printf "%.6f", sum }' page
}

status_mib() {
	awk -v key="$1:" '$1 == key { print $2 / 1024 }' "/proc/$(cat "$own/cgroup.procs")/status"
}

measure_idle() {
	local before_us input

	start_server
	exec {input}> >(in-cgroup "$watched" crowd idle 2000 >started)
	until grep -qs idle started; do sleep 0.1; done
	sleep 3
	for _ in 1 2 3 4; do
		before_us=$(cgroup_cpu_us "$own")
		curl -fsS --compressed -o page "$url"
		sleep "$(calc %f "$idle_seconds / 4")"
		calc '%f\n' "($(cgroup_cpu_us "$own") - $before_us) / ($idle_seconds / 4) / 1e4"
	done >shares
	printf '%.0f idle processes, a scrape every %s s: %s %% of a core\n' \
		"$(total ptally_processes)" "$(calc %g "$idle_seconds / 4")" "$(spread %.3f <shares)"
	exec {input}>&-
	stop_server
}

# A finished group goes after 5 minutes, so it is the growth between scrapes that adds up.
add_growth() {
	awk '/^ptally_(cpu_seconds|processes_exited)_total/ {
		if (FILENAME == "earlier") was[$1] = $2
		else sum[$1 ~ /^ptally_cpu/] += $2 - was[$1]
	} END { printf "%f %d\n", sum[1], sum[0] }' earlier page >>growth
	cp page earlier
}

soak() {
	local round load before_us

	start_server
	before_us=$(cgroup_cpu_us "$own")
	: >earlier
	printf '%10s %8s %7s %12s %11s\n' processes cgroups groups 'resident MiB' 'kernel MiB'
	for ((round = 1; round <= rounds; round++)); do
		in-cgroup "$(fresh_cgroup)" crowd containers $((cgroups / rounds)) "$each" "$watched" &
		load=$!
		while kill -0 "$load" 2>/dev/null; do
			sleep 2
			curl -fsS --compressed -o page "$url"
			add_growth
		done
		wait "$load"
		printf '%10d %8d %7.0f %12.1f %11.1f\n' $((cgroups * round * each / rounds)) \
			$((cgroups * round / rounds)) "$(total ptally_groups)" "$(status_mib VmRSS)" \
			"$(calc %f "$(total ptally_bpf_memory_bytes) / 2^20")"
	done
	curl -fsS -o page "$url"
	add_growth
	read -r cpu exits < <(awk '{ c += $1; e += $2 } END { printf "%f %d\n", c, e }' growth)
	calc 'peak memory, kernel maps included: %.1f MiB\n' \
		"$(status_mib VmHWM) + $(total ptally_bpf_memory_bytes) / 2^20"
	printf 'counted %d of %d exits, and %s %% of the CPU; %.0f events lost\n' "$exits" \
		$((cgroups * each)) "$(calc %.3f "$cpu * 1e8 / $(cgroup_cpu_us "$watched")")" \
		"$(total ptally_lost_events_total)"
	calc 'own CPU, scrapes included: %.1f us a process\n' \
		"($(cgroup_cpu_us "$own") - $before_us) / $exits"
	stop_server
}

# Each group in a container of its own has the longest labels, and those that compress worst.
measure_scrapes() {
	local encoding before_us wall size

	start_server
	crowd containers 2000 1 "$watched"
	curl -fsS -o page "$url"
	for encoding in identity gzip; do
		for _ in {1..21}; do
			before_us=$(cgroup_cpu_us "$own")
			read -r wall size < <(curl -fsS -H "Accept-Encoding: $encoding" -o /dev/null \
				-w '%{time_total} %{size_download}\n' "$url")
			sleep 0.02
			echo "$(calc %f "($(cgroup_cpu_us "$own") - $before_us) / 1000") $(calc %f "$wall * 1000")"
		done >costs
		printf 'a scrape of %.0f groups, %s, %d KiB: CPU %s ms, wall %s ms\n' \
			"$(total ptally_groups)" "$encoding" $((size / 1024)) \
			"$(cut -d' ' -f1 costs | spread %.1f)" "$(cut -d' ' -f2 costs | spread %.1f)"
	done
	stop_server
}

measure_idle
soak
measure_scrapes
