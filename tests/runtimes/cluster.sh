#!/bin/bash
# Usage: tests/runtimes/cluster.sh
#
# Installs the chart in a real Kubernetes cluster in a guest, and checks ptally's names, its figures
# against the kubelet's own, its incident reports, and the dashboard's queries.

# shellcheck source=tests/runtimes/lib.sh
. "$(dirname "$0")/lib.sh"

prepare_guest
add_programs conda/bin/{etcd,helm,kubectl,kubelet,kube-apiserver,kube-controller-manager,kube-scheduler} \
	debian/usr/lib/cni/{ptp,host-local,loopback}
cp -r "$TOP/scripts/deploy/helm/ptally" opt/chart
cp "$TOP/tests/runtimes/cluster-pods.yml" opt
xz -dcf "$(find "$("$TOP/scripts/guest-kernel" 6.12)" -name 'veth.ko*')" >opt/veth.ko
openssl req -x509 -newkey rsa:2048 -nodes -keyout opt/tls.key -subj /CN=guest \
	-addext subjectAltName=IP:127.0.0.1 -out opt/tls.crt 2>/dev/null
guest_options+=(--memory 3072)
run_guest cluster-guest

# Prints "NAMESPACE POD CONTAINER ID" for each container that the kubelet says is running.
running_containers() {
	jq -r '.items[] | .metadata as $pod | .status.containerStatuses[] | select(.state.running) |
		"\($pod.namespace) \($pod.name) \(.name) \(.containerID | sub(".*//"; ""))"' pods.json
}

report_on() {
	ptally report store --format json "$@" >"$SCRATCH/report.json"
	echo "$SCRATCH/report.json"
}

it_runs_with_two_capabilities() {
	has "$(cat status)" $'CapEff:\t000000c000000000'
	has "$(cat status)" $'Seccomp:\t2'
	if grep -i warning log helm; then false; fi
	holds pods.json '.items[].status.containerStatuses[] | select(.name == "ptally") | .ready and .restartCount == 0'
}

every_pod_and_container_is_named() {
	local namespace pod container id

	(($(running_containers | wc -l) >= 5))
	while read -r namespace pod container id; do
		metric metrics ptally_processes "container_id=\"$id\",container=\"$container\",pod=\"$pod\",namespace=\"$namespace\""
		metric metrics ptally_processes "container=\"POD\",pod=\"$pod\",namespace=\"$namespace\""
	done < <(running_containers) >/dev/null
	if grep -E 'container_id=.*(container|pod|namespace)=""' metrics; then false; fi
	ptally list store --format json >"$SCRATCH/rows.json"
	holds "$SCRATCH/rows.json" '[.processes[] | select(.cgroup | test("/pod"))] | length > 30 and all(.namespace and .container)'
	has "$(ptally summary store --by unit)" kubelet.service
}

# figure_agrees PERCENT OURS THEIRS POD
figure_agrees() {
	within "$1" "$4" "$(metric metrics "$2" "container=\"app\",pod=\"$4\"")" \
		"$(metric cadvisor "$3" 'container="app"' "pod=\"$4\"")"
}

cpu_agrees_with_the_kubelet() {
	local pod

	for pod in shop blog hog; do
		figure_agrees 1 ptally_container_cpu_seconds_total container_cpu_usage_seconds_total $pod
	done
	figure_agrees 1 ptally_cpu_seconds_total container_cpu_usage_seconds_total hog
}

throttling_agrees_with_the_kubelet() {
	figure_agrees 5 ptally_container_throttled_seconds_total container_cpu_cfs_throttled_seconds_total shop
	same 0.25 "$(metric metrics ptally_container_cpu_limit_cores 'pod="shop"')"
}

memory_agrees_with_the_kubelet() {
	local pod

	for pod in shop blog hog; do
		figure_agrees 5 ptally_container_memory_working_set_bytes container_memory_working_set_bytes $pod
	done
	figure_agrees 0 ptally_container_memory_limit_bytes container_spec_memory_limit_bytes shop
}

the_throttled_pod_is_explained() {
	local report text

	report=$(report_on --pod shop) text=$(ptally report store --pod shop --since "@$(cat burn-began)")
	within 5 'throttled, by the report' "$(jq '.incident.places[] | select(.place == "prod/shop/app").cgroup.throttled_ns / 1e9' "$report")" \
		"$(metric cadvisor container_cpu_cfs_throttled_seconds_total 'container="app"' 'pod="shop"')"
	holds "$report" '[.incident.places[].place] | sort == ["prod/shop/POD", "prod/shop/app"]'
	holds "$(report_on --pod shop --since "@$(cat burn-began)")" '.incident.spike.programs[0].name == "burn"'
	has "$text" 'by its limit of 0.25 cores'
	has_no "$text" crowded
}

the_crowded_pod_is_explained() {
	local window=(--pod staging/blog --since "@$(cat crowd-began)" --until "@$(cat crowd-ended)")

	holds "$(report_on "${window[@]}")" '.incident.taken_by[0] | .name == "miner" and .place == "batch/hog/app"'
	has "$(ptally report store "${window[@]}")" 'miner in batch/hog/app'
}

the_oom_kill_is_explained() {
	holds "$(report_on --pod cache)" '.incident.oom_kills | length == 1 and (.[0] |
		.limit_bytes == 33554432 and .trigger.name == "dd" and .shmem_bytes > 28e6 and
		([.victim, .other_victims[]] | map(.name) | sort) == ["dd", "sh"] and
		.victim.place == "prod/cache/filler" and (.holders | map(.name) | index("dd")))'
	has "$(cat report)" 'held by   tmpfs and shared memory'
	has "$(cat report)" 'on guest,'
}

the_crash_loop_is_explained() {
	holds "$(report_on --pod crash)" '.incident.places[] | select(.place == "prod/crash/worker") |
		.starts == 4 and (.exits | map(.exit_code)) == [3, 3, 3]'
	same 3 "$(metric metrics ptally_container_exits_total 'pod="crash"' 'outcome="failure"')"
}

the_deleted_pod_has_its_killer() {
	holds "$(report_on --pod doomed)" '.incident.kills[] | select(.victim.name == "sleep") |
		.signal == 9 and .sender.name == "runc" and (.sender.parent_name | test("shim"))'
}

the_store_has_no_secret() {
	local lines

	lines=$(ptally events store --format jsonl)
	has "$lines" 'postgres://shop:***@db/shop'
	has_no "$lines" hunter2
}

# The store and an older recording stand for two hosts. The truth is what `list` has for each.
the_manuals_sql_adds_up_each_host() {
	local input inputs=("$PWD/store" "$TOP/tests/recordings/v2.ptally") hosts=(one two) at

	cd "$SCRATCH" || exit
	for at in 0 1; do
		input=${inputs[at]}
		ptally events "$input" --format jsonl | jq -c ".host = \"${hosts[at]}\"" | gzip >"${hosts[at]}.jsonl.gz"
		ptally list "$input" --format json | jq -r --arg host "${hosts[at]}" \
			'[.processes[] | select(.end_ns)] | "\($host),\(length),\(map(.cpu_ns) | add / 1e6 | round)"'
	done >truth
	awk '/^```/ { inside = $0 == "```sql"; next } inside' "$TOP/docs/kubernetes.md" >queries.sql
	"$RUNTIMES/conda/bin/duckdb" -bail -csv <queries.sql >answers
	same "$(sort truth)" "$(awk -F , '/^(one|two),[0-9]+,[0-9.]+$/ { printf "%s,%d,%.0f\n", $1, $2, $3 * 1000 }' answers | sort)"
	has "$(cat answers)" 'prod,crash,worker,sh,3,3,'
}

# A real Prometheus scrapes the early page and then the late one, from a directory on loopback.
every_query_of_the_dashboard_answers() {
	local query address

	mkdir "$SCRATCH/www"
	cp metrics-early "$SCRATCH/www/metrics"
	node -e 'require("http").createServer((_, answer) => answer.end(require("fs").readFileSync(process.argv[1])))
		.listen(0, "127.0.0.1", function () { console.log(this.address().port); })' \
		"$SCRATCH/www/metrics" >"$SCRATCH/port" &
	trap 'kill $(jobs -p); wait' EXIT
	eventually test -s "$SCRATCH/port"
	sed -e "s/\"host-1:9747\", \"host-2:9747\"/\"127.0.0.1:$(cat "$SCRATCH/port")\"/; s/15s/200ms/; /rule/d" \
		"$TOP/scripts/deploy/prometheus.yml" >"$SCRATCH/prometheus.yml"
	prometheus --config.file "$SCRATCH/prometheus.yml" --storage.tsdb.path "$SCRATCH/data" \
		--web.listen-address 127.0.0.1:0 2>"$SCRATCH/prometheus.log" &
	eventually grep -q 'Listening on' "$SCRATCH/prometheus.log"
	address=$(grep 'Listening on' "$SCRATCH/prometheus.log" | grep -o '127\.0\.0\.1:[0-9]*')
	eventually answers "$address" 'count_over_time(ptally_build_info[1m]) > 2'
	cp metrics "$SCRATCH/www/next" && mv "$SCRATCH/www/next" "$SCRATCH/www/metrics"
	eventually answers "$address" 'changes(process_cpu_seconds_total[1m]) > 0'
	while read -r query; do
		answers "$address" "$query" || die "no result from: $query"
	done < <(jq -r '(.panels[].targets[].expr), (.templating.list[1:][].query | sub("label_values\\((?<series>.*), .*"; .series)) |
		gsub("\\$__rate_interval"; "1m") | gsub("\\$[a-z]+"; ".*")' "$TOP/scripts/deploy/grafana.json")
}

answers() {
	curl -fs "http://$1/api/v1/query" --data-urlencode "query=$2" | jq -e '.data.result | length > 0' >/dev/null
}

# The limit only turns a hang into a failure.
eventually() {
	local give_up=$((SECONDS + 90))

	until "$@"; do
		((SECONDS < give_up)) || die "gave up on: $*"
		sleep 0.1
	done
}

check it_runs_with_two_capabilities
check every_pod_and_container_is_named
check cpu_agrees_with_the_kubelet
check throttling_agrees_with_the_kubelet
check memory_agrees_with_the_kubelet
check the_throttled_pod_is_explained
check the_crowded_pod_is_explained
check the_oom_kill_is_explained
check the_crash_loop_is_explained
check the_deleted_pod_has_its_killer
check the_store_has_no_secret
check the_manuals_sql_adds_up_each_host
check every_query_of_the_dashboard_answers
finish
