#!/bin/bash
# Usage: tests/runtimes/docker.sh
#
# Runs real Docker and plain containerd in a guest, with the cgroupfs and the systemd driver, and
# checks the names and the counts in ptally's metrics and its store.

# shellcheck source=tests/runtimes/lib.sh
. "$(dirname "$0")/lib.sh"

prepare_guest
add_programs debian/usr/bin/docker debian/usr/sbin/dockerd
guest_options+=(--add /lib/systemd/systemd:/usr/sbin/systemd)
[[ ! -e /usr/lib/systemd/systemd-executor ]] || guest_options+=(--add /usr/lib/systemd/systemd-executor)
sed -n '/^docker run -d --name ptally/,/[^\\]$/p' "$TOP/docs/containers.md" >opt/docker-line
run_guest docker-guest

# cpu_in_store KEY OPTION...: prints the seconds of that group of `summary`.
cpu_in_store() {
	ptally summary "$driver/store" --format json "${@:2}" | jq -e --arg key "$1" '.groups[] | select(.key == $key) | .sum / 1e9'
}

# The store also has the end of each container that outlived the last scrape.
every_container_is_named() {
	local name

	for name in brief second crash buildkit web; do
		within 5 "$name, in the store" "$(cpu_in_store $name --by container)" \
			"$(metric "$driver/metrics" ptally_cpu_seconds_total "container=\"$name\"")"
	done
	if grep -E 'container_id=.*container=""|unit=.*container_id=' "$driver/metrics"; then false; fi
	same 'second web' "$(ptally list "$driver/scoped.ptally" --format json | jq -r '[.processes[].container] | sort | join(" ")')"
}

the_runtimes_cost_is_not_the_programs() {
	within 0.01 'true, in the store' "$(cpu_in_store true --container brief)" \
		"$(metric "$driver/metrics" ptally_cpu_seconds_total 'program="true"' 'container="brief"')"
}

# runc moves a running process into the cgroup for each of these, and emulation makes a tick long.
an_exec_is_counted_as_the_cgroup_counts_it() {
	local name

	for name in second web; do
		within 5 $name "$(metric "$driver/metrics" ptally_cpu_seconds_total "container=\"$name\"")" \
			"$(metric "$driver/metrics" ptally_container_cpu_seconds_total "container=\"$name\"")"
	done
}

restarts_are_counted_with_their_status() {
	same 3 "$(metric "$driver/metrics" ptally_container_starts_total 'container="crash"')"
	same 3 "$(metric "$driver/metrics" ptally_container_last_exit_code 'container="crash"')"
	has "$(ptally report "$driver/store" --container crash)" 'crash exited 3 times, 3 of them with a failure'
}

the_image_sees_the_whole_host() {
	if grep -i warning cgroupfs/log; then false; fi
	has "$(ptally list cgroupfs/root.ptally --format csv)" dockerd
}

for driver in cgroupfs systemd; do
	echo "     with the $driver driver:"
	check every_container_is_named
	check the_runtimes_cost_is_not_the_programs
	check an_exec_is_counted_as_the_cgroup_counts_it
	check restarts_are_counted_with_their_status
done
check the_image_sees_the_whole_host
finish
