#!/bin/bash
# Usage: tests/tools/serve.sh
#
# A real Prometheus on loopback scrapes two `ptally serve`, and its sums are held to the cgroups'
# own counters. promtool checks a scrape, the example configuration and the rules. Needs root.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

[[ ${1:-} != -* ]] || { usage && exit; }
PATH=$BUILD_DIR:$BUILD_DIR/tests/workloads:$PATH
export LC_ALL=C no_proxy=127.0.0.1
scratch=$(mktemp -d /var/tmp/ptally-serve-XXXXXX)
cgroups=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/self/mounts)
cgroups=$cgroups$(sed -n 's/^0:://p' /proc/self/cgroup)/${scratch##*/}
mkdir "$cgroups" "$cgroups"/{servers,one,two}
cd "$scratch"
passed=0 failed=0
declare -A address truth_us

clean_up() {
	echo 1 >"$cgroups/cgroup.kill"
	wait
	while grep -q 'populated 1' "$cgroups/cgroup.events"; do sleep 0.05; done
	find "$cgroups" -depth -type d -exec rmdir {} +
	rm -rf "$scratch"
}
trap clean_up EXIT

# check NAME COMMAND...
check() {
	if "${@:2}" >output 2>&1; then
		echo "ok      $1" && ((++passed))
	else
		echo "FAIL    $1" && ((++failed))
		tail -n 30 output
	fi
}

# The limit only turns a hang into a failure.
eventually() {
	local give_up=$((SECONDS + 90))

	until "$@"; do
		((SECONDS < give_up)) || die "gave up on: $*; the logs end: $(tail -n 5 ./*.log)"
		sleep 0.1
	done
}

# start NAME PATTERN COMMAND...: the server's log gives its port, on the line with the pattern.
start() {
	in-cgroup "$cgroups/servers" "${@:3}" 2>"$1.log" &
	eventually grep -qs "$2" "$1.log"
	address[$1]=$(grep "$2" "$1.log" | grep -o '127\.0\.0\.1:[0-9]*')
}

# Prints the value of a PromQL expression that has one result.
query() {
	curl -fs "http://${address[prometheus]}/api/v1/query" --data-urlencode "query=$1" |
		jq -er '.data.result | select(length == 1) | .[0].value[1]'
}

holds() {
	query "$1" >/dev/null
}

# new_container HOST NAME: gives it Docker's cgroup and file, and prints the cgroup's directory.
new_container() {
	local id

	id=$(sha256sum <<<"$scratch $1 $2" | cut -c-64)
	mkdir -p "root/var/lib/docker/containers/$id"
	printf '{"ID": "%s", "Name": "/%s"}' "$id" "$2" >"root/var/lib/docker/containers/$id/config.v2.json"
	mkdir "$cgroups/$1/docker-$id.scope"
	echo "$cgroups/$1/docker-$id.scope"
}

# run_container HOST NAME COMMAND...
run_container() {
	local directory used_us

	directory=$(new_container "$1" "$2")
	in-cgroup "$directory" "${@:3}"
	eventually grep -q 'populated 0' "$directory/cgroup.events"
	used_us=$(awk '$1 == "usage_usec" { print $2 }' "$directory/cpu.stat")
	truth_us[$2]=$((${truth_us[$2]:-0} + used_us))
	rmdir "$directory"
}

agrees_with_cgroups() {
	local seconds

	seconds=$(query "sum by (container) (ptally_cpu_seconds_total{container=\"$1\"})") || return
	awk -v seen="$seconds" -v truth="${truth_us[$1]}" 'BEGIN {
		printf "%.4f%% of the truth\n", share = seen * 1e8 / truth
		exit share < 99.5 || share > 100.5
	}' | tee -a shares
}

hostile_names=('a"b' 'back\slash' $'new\nline' $'tab\t' $'\xff' '\xff' $'half\xe6\x97' $'\e[31m'
	'x",mode="user"} 1' '# HELP' '日本語')

run_hostile_names() {
	local name

	for name in "${hostile_names[@]}"; do
		ln -s "$BUILD_DIR/tests/workloads/noop" "./$name"
		in-cgroup "$cgroups/two" "./$name"
	done
}

scrape_is_valid() {
	curl -fsS -H 'Accept-Encoding: gzip' "http://${address[two]}/metrics" | gunzip >page &&
		grep -q 日本語 page && promtool check metrics <page
}

# Root has just the capabilities of its bounding set.
is_refused_with_only() {
	! timeout 60 setpriv --bounding-set "-all,$1" ptally serve --cgroup "$cgroups/one" --listen 127.0.0.1:0 \
		2>refusal && grep "$2" refusal
}

# start_ptally NAME CAPABILITIES CGROUP
start_ptally() {
	start "$1" 'ptally: ready' env "PTALLY_HOST_ROOT=$scratch/root" setpriv --bounding-set "-all,$2" \
		ptally serve --cgroup "$cgroups/$3" --listen 127.0.0.1:0
}

has_ids_and_no_names() {
	curl -fsS "http://${address[blind]}/metrics" >page &&
		grep 'started_total{program="burn",container_id=' page && ! grep 'container="[^"]' page
}

mkdir -m 700 root
chown nobody root
start_ptally one +bpf,+perfmon,+dac_read_search one
start_ptally two +bpf,+perfmon,+dac_read_search two
start_ptally blind +bpf,+perfmon one
cp "$TOP/scripts/deploy/rules.yml" .
sed -e "s/host-1:9747/${address[one]}/; s/host-2:9747/${address[two]}/; s/15s/500ms/" \
	"$TOP/scripts/deploy/prometheus.yml" >prometheus.yml
# Kubernetes' service discovery adds these for the pod that ptally itself runs in.
echo '        labels: { pod: own, namespace: own, container: own }' >>prometheus.yml
start prometheus 'Listening on' prometheus --config.file prometheus.yml \
	--storage.tsdb.path data --web.listen-address 127.0.0.1:0
eventually holds 'sum(up) == 2'

# A stopped Prometheus cannot scrape, so these two live and die between scrapes for certain.
prometheus_pid=$(pgrep -P $!)
kill -STOP "$prometheus_pid"
run_container one brief burn 30
run_container two briefer storm exec 40
kill -CONT "$prometheus_pid"
run_container one web storm unwaited 300 2
run_container two web storm threads 30 10
run_hostile_names
now=$(date +%s.%N)
eventually holds "count(up == 1 and timestamp(up) > $now) == 2"

for container in brief briefer web; do
	check "the CPU of container $container is within 0.5% of its cgroups'" \
		agrees_with_cgroups "$container"
done
check 'a container on two hosts has an id on each' \
	holds 'count(sum by (instance, container_id) (ptally_processes{container="web"})) == 2'
check "discovery's labels reach the daemon's own series" \
	holds 'count(ptally_build_info{pod="own",namespace="own",container="own"}) == 2'
check "no program is charged to ptally's own pod" \
	holds 'absent(ptally_processes{pod="own"} or ptally_processes{namespace="own"} or
		ptally_processes{container="own"}) and on () count(ptally_processes{container=""})'
check 'Prometheus saw no counter fall' \
	holds 'sum(resets(ptally_cpu_seconds_total[5m])) == 0'
check 'every process with a hostile name is counted' \
	holds "sum(ptally_processes_started_total{container_id=\"\"}) == ${#hostile_names[@]}"
check 'a quote in a name comes back as it was' \
	holds 'ptally_processes_started_total{program="x\",mode=\"user\"} 1"} == 1'
check 'two names that print alike are one series' \
	holds 'ptally_processes_started_total{program="\\xff"} == 2'
check 'promtool accepts a compressed scrape with those names' scrape_is_valid
check 'promtool accepts the example configuration' \
	promtool check config "$TOP/scripts/deploy/prometheus.yml"
check 'without CAP_DAC_READ_SEARCH containers have ids and no names' has_ids_and_no_names
check 'it needs CAP_BPF' is_refused_with_only +perfmon,+dac_read_search CAP_BPF
check 'it needs CAP_PERFMON' is_refused_with_only +bpf,+dac_read_search CAP_PERFMON
check 'the rules pass their tests' promtool test rules "$TOP/tests/tools/serve-rules.yml"

[[ ! -e shares ]] || cat shares
echo "$passed passed, $failed failed"
((failed == 0))
