# shellcheck shell=bash
# Sourced inside a fresh pid namespace. `observe_TOOL COMMAND...` runs the command under that tool
# and prints the seconds of CPU that the tool gives the workload's programs.

WORKLOAD_NAMES='storm|noop|burn|sh'
EXPORTER=127.0.0.1:19256

await_orphans() {
	while grep -q 'populated 1' "$WORK/cgroup.events"; do sleep 0.05; done
}

observe_time() {
	command time -o "$SCRATCH/out" -f '%U %S' "$@"
	awk '{ print $1 + $2 }' "$SCRATCH/out"
}

observe_perf_stat() {
	perf stat -x , -e task-clock -o "$SCRATCH/out" -- "$@"
	awk -F , '/task-clock/ { print $1 / 1000 }' "$SCRATCH/out"
}

observe_acct() {
	: >"$SCRATCH/out"
	accton "$SCRATCH/out" >/dev/null
	"$@"
	await_orphans
	accton off >/dev/null
	dump-acct "$SCRATCH/out" | awk -F '|' -v names="^($WORKLOAD_NAMES) *\$" \
		'$1 ~ names { ticks += $3 + $4 } END { print ticks / 100 }'
}

# In a PRC line, fields 10 to 12 are ticks per second, user ticks and system ticks.
observe_atop() {
	atop -P PRC 1 >"$SCRATCH/out" &
	sleep 1.5
	"$@"
	await_orphans
	sleep 2.5
	kill $! && wait
	awk -v names="^[(]($WORKLOAD_NAMES)[)]\$" '$1 == "PRC" && $8 ~ names && $20 == "y" {
		seconds += ($11 + $12) / $10 } END { print seconds + 0 }' "$SCRATCH/out"
}

start_exporter() {
	printf 'process_names:\n  - name: "{{.Comm}}"\n    cmdline: [".*"]\n' >"$SCRATCH/exporter.yml"
	"$@" prometheus-process-exporter -config.path "$SCRATCH/exporter.yml" -children=false \
		-web.listen-address "$EXPORTER" 2>/dev/null &
	while sleep 1; do curl -s -o "$SCRATCH/out" "http://$EXPORTER/metrics" || true; done &
	sleep 1.5
}

observe_process_exporter() {
	start_exporter env
	"$@"
	await_orphans
	curl -s "http://$EXPORTER/metrics" | awk -v names="groupname=\"($WORKLOAD_NAMES)\"" \
		'/^namedprocess_namegroup_cpu_seconds_total/ && $1 ~ names { s += $2 } END { print s + 0 }'
}

# The first row is in-cgroup, which stays outside the cgroup.
observe_ptally() {
	ptally run --quiet --wait-orphans -o "$SCRATCH/out" -- "$@"
	ptally list --format json "$SCRATCH/out" | jq '([.processes[1:][].cpu_ns] | add) / 1e9'
}
