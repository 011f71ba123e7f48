#!/bin/bash
# Usage: tests/tools/advice-waits.sh
#
# Tests the chains of waits, and each finding about waiting or about a lack of CPU. Needs root.

# shellcheck source=tests/tools/lib/advice.sh
. "$(dirname "$0")/lib/advice.sh"

# eventually COMMAND...: the limit only turns a hang into a failure.
eventually() {
	local deadline=$((SECONDS + 60))

	until "$@" 2>/dev/null; do
		((SECONDS < deadline)) || die "gave up waiting for: $*"
		sleep 0.1
	done
}

prints() {
	[[ $("${@:2}" | tr -s ' \n' ' ') =~ $1 ]]
}

# Another job holds the lock until the pipe `release` is written.
hold_lock() {
	mkfifo held release
	flock build.lock sh -c 'echo >held; read -r line <release' &
	holder=$!
	read -r <held
}

a_hung_job_is_followed_to_the_locks_holder() {
	local job

	project 'all: ; flock build.lock true; true'
	hold_lock
	trap 'echo >release; wait' EXIT
	ptally run --quiet -o hung.ptally -- sh -c 'echo $$ >pid; exec make -s' &
	eventually prints "make .* sh .* flock .*build.lock.*flock \\($holder" ptally report hung.ptally
	job=$(<pid)
	same "child child file_lock" "$(ptally waits --pid "$job" --format json | jq -r '[.chains[0][].reason] | join(" ")')"
	prints "make .* sh .* flock .*build.lock.*flock \\($holder" ptally waits --pid "$job"
	prints "waits --pid $holder' follows" ptally waits --pid "$job"
}

# idle_is_explained WORDS COMMAND...
idle_is_explained() {
	project
	mkfifo pipe
	(sleep 1.2 && exec 3<>pipe) &
	record idle -- "${@:2}"
	has "$(finding idle blocked)" "$1"
	lacks idle daemon idle
	wait
}

a_stopped_job_is_said_to_be_stopped() {
	project
	(eventually test -s pid && sleep 1.2 && kill -CONT "$(<pid)") &
	record idle -- sh -c 'sh -c "echo \$\$ >pid; kill -STOP \$\$"; true'
	has "$(finding idle blocked)" stopped
	lacks idle daemon idle
}

# hang_is_explained PATTERN COMMAND...: starts a job that hangs, and asks what it waits for.
hang_is_explained() {
	project
	setsid "${@:2}" &
	job=$!
	trap 'kill -- -$job' EXIT
	eventually prints "$1" ptally waits --pid $job
}

waiting_for_any_child_is_no_deadlock() {
	# shellcheck disable=SC2016 # The inner shell expands these.
	hang_is_explained 'flock \([0-9]+\) or another of its 2 children' \
		bash -c 'exec 9>lock; flock 9; sleep 99 9>&- & first=$!; flock lock true 9>&- & wait $first; true'
	eventually prints 'held by bash' ptally waits --pid $job
	if prints deadlock ptally waits --pid $job; then false; fi
}

a_closed_pipe_is_not_held() {
	local closer='sleep 1.5; close STDOUT; sleep 99'

	project
	setsid ptally run --quiet -o hung.ptally -- bash -c "x=\$(sleep 99 & sleep 0.1; perl -e '$closer' &)" &
	job=$!
	trap 'kill -- -$job' EXIT
	eventually prints 'perl .*waits on a timer' ptally waits hung.ptally
	eventually prints 'other end is sleep' ptally waits hung.ptally
}

retrying_is_not_a_sleep_to_shorten() {
	project
	record before -- perl -e 'select undef, undef, undef, 0.02 for 1 .. 75'
	has "$(finding before blocked)" "It sleeps and retries"
}

a_timeout_is_no_deadlock() {
	project
	ptally run --quiet --states -o killed.ptally -- timeout 1.5 sh -c 'sleep 9; true' || (($? == 124))
	prints "which waited for sleep" ptally report --full killed.ptally
}

a_sleeper_loses_nothing_to_other_load() {
	project
	taskset -c 0 burn 60000 &
	record sleeper -- taskset -c 0 sh -c 'for n in 1 2 3 4 5 6; do sleep 0.2; done'
	kill $!
	jq -e 'all(.findings[] | select(.kind == "cpu_contention"); .stake_ns <= .time_ns)' sleeper.json >/dev/null
}

a_shorter_sleep() {
	project
	record before -- sh -c 'burn 50; sleep 1.2; burn 50'
	has "$(finding before blocked)" "Shorten the sleep"
	record after -- sh -c 'burn 50; burn 50'
	remedy_gains blocked .wall_ns
}

a_lock_of_its_own() {
	project
	hold_lock
	ptally run --quiet -o before.ptally -- flock build.lock true &
	eventually prints build.lock ptally waits before.ptally
	sleep 1 && echo >release && wait
	ptally report --format json before.ptally >before.json
	has "$(finding before blocked)" "Give each job its own lock"
	record after -- flock own.lock true
	remedy_gains blocked .wall_ns
}

other_load_is_not_too_many_jobs() {
	local tenants=()

	project 'all: a b c d' 'a b c d: ; burn 100'
	for _ in {1..16}; do
		taskset -c 0 burn 60000 &
		tenants+=($!)
	done
	record before -- taskset -c 0 make -j4
	kill "${tenants[@]}"
	wait
	has "$(finding before cpu_contention)" "Other load took"
	lacks before too_many_jobs throttled
	record after -- taskset -c 0 make -j4
	# The other tests' load remains, so the finding may too.
	(($(jq .wall_ns before.json) - $(jq .wall_ns after.json) > $(finding before cpu_contention .stake_ns) / 3))
}

one_allowed_cpu_needs_no_more_jobs() {
	project 'all: a b c d' 'a b c d: ; burn 150; touch $@'
	record pinned --files -- taskset -c 0 make
	has "$(ptally report pinned.ptally)" "of 1 CPU"
	lacks pinned serial
}

batching_tiny_processes() {
	project
	record before -- sh -c 'seq 1500 | xargs -n 1 touch'
	record after -- sh -c 'seq 1500 | xargs touch'
	remedy_gains swarm .totals.cpu_ns.value '.time_ns / 3 | floor'
}

check a_hung_job_is_followed_to_the_locks_holder
check idle_is_explained /pipe cat pipe
check idle_is_explained timer perl -e 'sleep 1'
check a_stopped_job_is_said_to_be_stopped
check a_timeout_is_no_deadlock
check waiting_for_any_child_is_no_deadlock
# shellcheck disable=SC2016 # for perl
{
	check hang_is_explained 'held by the same process: a deadlock' \
		perl -e 'fork or exec "sleep", 99; open A, ">l"; open B, ">l"; flock A, 2; flock B, 2'
	check hang_is_explained 'a deadlock.* more' \
		bash -c 'for _ in {1..22}; do sleep 99 & done; flock l flock l true & sleep 99; true'
	check hang_is_explained 'in poll on 127\.0\.0\.1:' perl -MIO::Socket::INET -MIO::Select -e '
		$server = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1"); pipe R, W;
		IO::Select->new(\*R, IO::Socket::INET->new("127.0.0.1:" . $server->sockport))->can_read'
	check hang_is_explained 'in poll on pipe:.* other end is sleep' perl -MIO::Select -e '
		pipe A, B; pipe C, D; fork or open STDOUT, ">&B" and exec "sleep", 99; close B;
		IO::Select->new(\*A, \*C)->can_read'
}
check a_closed_pipe_is_not_held
check retrying_is_not_a_sleep_to_shorten
check a_sleeper_loses_nothing_to_other_load
check a_shorter_sleep
check a_lock_of_its_own
check other_load_is_not_too_many_jobs
check one_allowed_cpu_needs_no_more_jobs
check batching_tiny_processes
finish
