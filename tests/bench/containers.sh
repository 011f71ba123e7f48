#!/bin/bash
# Usage: tests/bench/containers.sh [CONTAINERS [PROCESSES_IN_EACH [SCRAPES]]]
#
# What `ptally serve` costs on a full node: 250 containers of 20 processes, scraped every 15 s. One
# process in every container wakes each second, so that all their cgroups have to be read. Two
# servers run side by side, one of them with a store and --redact, as the chart sets it up.

[[ ${1:-} != -* ]] || { sed -n '2,/^$/s/^# \{0,1\}//p' "$0" && exit; }
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" bench-serve
containers=${1:-250} each=${2:-20} scrapes=${3:-5}
cd "$SCRATCH"
export PTALLY_HOST_ROOT=$SCRATCH/host
mkdir -p host/var/log/containers
watched=$(fresh_cgroup)

# On a host with cgroup v1, the same paths are made there, so that there are as many files to read.
mapfile -t v1_mounts < <(awk '$3 == "cgroup" && $4 ~ /,(cpu|cpuacct|memory)(,|$)/ { print $2 }' /proc/self/mounts)
clean_up_all() {
	clean_up
	for mount in "${v1_mounts[@]}"; do find "$mount${CGROUPS#"$CGROUP_MOUNT"}" -depth -type d -delete; done
}
trap clean_up_all EXIT

start_container() {
	local id path directories=()

	id=$(printf '%064d' "$1") path=${watched#"$CGROUP_MOUNT"}/pod$(printf '%032d' "$1")/$id
	touch "host/var/log/containers/pod-$1_bench_app-$id.log"
	for mount in "$CGROUP_MOUNT" "${v1_mounts[@]}"; do directories+=("$mount$path"); done
	mkdir -p "${directories[@]}"
	(
		for directory in "${directories[@]}"; do echo "$BASHPID" >"$directory/cgroup.procs"; done
		for ((at = 1; at < each; at++)); do pause & done
		while :; do read -rt 1 <>"$SCRATCH/never" || true; done
	) &
	disown
}

if ((${#v1_mounts[@]} == 0)); then
	for directory in "${CGROUPS%/*}" "$CGROUPS" "$watched"; do echo '+cpu +memory' >"$directory/cgroup.subtree_control"; done
fi
mkfifo never
for ((number = 0; number < containers; number++)); do start_container "$number"; done

declare -A own url
for name in metrics store; do
	own[$name]=$(fresh_cgroup)
	options=()
	[[ $name == metrics ]] || options=(--store store --redact)
	in-cgroup "${own[$name]}" ptally serve --cgroup "$watched" --listen 127.0.0.1:0 "${options[@]}" 2>$name.log &
	await_text $name.log ready
	url[$name]=$(grep -o 'http://[^ ]*' $name.log)
done

declare -A before_us
sleep 3
for ((round = 0; round < scrapes; round++)); do
	for name in metrics store; do
		before_us[$name]=$(cgroup_cpu_us "${own[$name]}")
		curl -fsS --compressed -o $name.page "${url[$name]}"
	done
	sleep 15
	for name in metrics store; do
		calc '%f\n' "($(cgroup_cpu_us "${own[$name]}") - ${before_us[$name]}) / 15 / 1e4" >>$name.shares
	done
done
for name in metrics store; do
	awk -v name=$name -v share="$(spread %.3f <$name.shares)" '
		/^ptally_processes\{/ { processes += $NF }
		/^ptally_container_memory_working_set_bytes\{/ { containers++ }
		/^process_resident_memory_bytes / { own = $NF / 1048576 }
		/^ptally_bpf_memory_bytes / { kernel = $NF / 1048576 }
		!/^#/ { series++ }
		END { printf "%-8s %d containers, %d processes, %d series: %s %% of a core, %.1f MiB (%.1f of it in the kernel)\n",
			name, containers, processes, series, share, own + kernel, kernel }' $name.page
done
