/* Troubles that must not stop a capture, nor cost it other processes' rows. Each is counted. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "support/live.h"
#include "support/maps.h"
#include "support/recording.h"
#include "support/scrape.h"

static double lost(const struct server *server, const char *reason)
{
	return series_sum(scrape(server), "ptally_lost_events_total",
			  ARGS(text_format("reason=\"%s\"", reason)));
}

static void run_in(const char *directory, const char *const *command)
{
	output_of(args_join(ARGS("in-cgroup", directory), command));
}

START_TEST(marks_leave_the_ring_to_processes)
{
	const int marks = 5000, execs = 100;
	struct shell shell = shell_start("flood");
	struct job *recorder =
		recorder_start(RECORDING, ARGS("--pid", shell.pid_text, "--buffer-size", "512K"));

	recorder_pause(recorder);
	shell_run(&shell, text_format("mark-flood %d; storm exec %d", marks, execs));
	recorder_finish(recorder);
	const struct capture capture = recording_read(RECORDING);
	const char *events = output_of(ARGS("ptally", "events", RECORDING, "--format", "jsonl"));

	ck_assert_uint_eq(count_rows_named(&capture, "noop"), execs);
	assert_json(capture.report, "loss.events", "0");
	assert_json(capture.report, "totals.cpu_ns.partial", "false");
	ck_assert_int_gt(int_at(capture.report, "loss.marks"), marks / 2);
	ck_assert_int_eq(int_at(capture.report, "loss.marks") + text_count(events, "\"flood\""),
			 marks);
	assert_contains(recorder->err.text, "marks were dropped");
}
END_TEST

START_TEST(each_cgroup_has_its_own_limit_on_marks)
{
	const int marks = 20000, burst = 2000, per_second = 100;
	const struct cgroup watched = cgroup_create("watched");
	const struct cgroup loud = cgroup_create("watched/loud");
	const struct cgroup quiet = cgroup_create("watched/quiet");
	struct server server =
		server_start(ARGS("--cgroup", watched.directory, "--buffer-size", "64M"));
	const int64_t start_ns = boot_clock_ns();

	run_in(loud.directory, ARGS("mark-flood", text_format("%d", marks)));
	const int64_t allowed = burst + 1 + (boot_clock_ns() - start_ns) * per_second / NS_PER_S;

	run_in(quiet.directory, ARGS("mark-flood", text_format("%d", burst)));
	assert_eventually(series_sum(scrape(&server), "ptally_processes_exited_total", NULL) == 2,
			  "the two did not end");
	assert_eventually(lost(&server, "mark_dropped") >= marks - allowed, "too many got through");
	ck_assert_int_le(lost(&server, "mark_dropped"), marks - burst);
	ck_assert_int_eq(lost(&server, "ring_full"), 0);
	job_await(server.job, &server.job->err, "mark");
	server_stop(&server);
}
END_TEST

/* Makes every open() of /etc/passwd wait until the returned descriptor is closed. */
static int stall_name_service(const char *accounts)
{
	file_write("passwd", 0644, accounts);
	mount_over("passwd", "/etc/passwd");
	const int fd = open("passwd", O_RDONLY | O_CLOEXEC);

	signal(SIGIO, SIG_IGN);
	assert_succeeds(fcntl(fd, F_SETLEASE, F_WRLCK));
	return fd;
}

START_TEST(a_stalled_name_service_delays_only_names)
{
	static const int uids[] = { 0, 65536, 131072 };
	const size_t processes = 3 * COUNT_OF(uids);
	const struct cgroup watched = cgroup_create("watched");
	const int stall = stall_name_service("root:x:0:0::/:/bin/sh\nfirst:x:65536:0::/:/bin/sh\n"
					     "second:x:131072:0::/:/bin/sh\n");
	struct server server =
		server_start(ARGS("--cgroup", watched.directory, "--store", "store"));

	for (size_t turn = 0; turn < processes; turn++)
		run_in(watched.directory,
		       ARGS("as-uid", text_format("%d", uids[turn % COUNT_OF(uids)])));
	assert_eventually(series_sum(scrape(&server), "ptally_processes_exited_total", NULL) ==
				  processes,
			  "the capture is stalled");
	assert_eventually(lost(&server, "slow_user_name") == 3, "the stall is not counted");
	job_await(server.job, &server.job->err, "name");
	close(stall);
	server_stop(&server);
	const char *rows = output_of(ARGS("ptally", "list", "store", "--format", "csv"));

	ck_assert_uint_eq(text_count(rows, ",first,"), 3);
	ck_assert_uint_eq(text_count(rows, ",second,"), 3);
}
END_TEST

START_TEST(the_table_of_losses_forgets_dead_cgroups)
{
	const int cgroups = scaled(1100, 20), execs = scaled(1000, 120);
	const struct cgroup watched = cgroup_create("watched");
	struct shell late = shell_start("watched/late");
	struct job *recorder = recorder_start(
		RECORDING, ARGS("--cgroup", watched.directory, "--buffer-size", "64K"));
	const int table = map_open(recorder->pid, BPF_MAP_TYPE_HASH, "lost_totals");
	const int64_t before_ns = cgroup_cpu_ns(&late.cgroup);

	for (int round = 0; round < 2; round++) {
		recorder_pause(recorder);
		shell_run(&late, text_format("storm exec %d", execs));
		for (int at = 0; !round && at < cgroups; at++) {
			const struct cgroup brief = cgroup_create(text_format("watched/%d", at));

			run_in(brief.directory, ARGS("noop"));
			assert_eventually(rmdir(brief.directory) == 0, "it is still in use");
		}
		/* A dead thread's cost is counted at a later exit on its CPU. */
		for (int cpu = 0; cpu < get_nprocs(); cpu++)
			shell_run(&late, text_format("taskset -c %d storm exec 20", cpu));
		ck_assert_uint_gt(map_entries(table), round ? 1 : MIN(cgroups - 10, 1023));
		assert_succeeds(kill(recorder->pid, SIGCONT));
		/* What remains is the entry for cgroups that find the table full. */
		assert_eventually(map_entries(table) == 1, "dead cgroups stay in the table");
	}
	recorder_finish(recorder);
	json_t *groups = array_at(document_from(ARGS("ptally", "summary", RECORDING, "--by",
						     "cgroup", "--top", "2000")),
				  "groups"),
	       *group;
	int64_t late_ns = 0;
	size_t at;

	json_array_foreach(groups, at, group)
		if (!strcmp(string_at(group, "key"), late.cgroup.path))
			late_ns = int_at(group, "sum");
	assert_near(late_ns, cgroup_cpu_ns(&late.cgroup) - before_ns, 1000);
}
END_TEST

/* Returns the addresses of some tasks that have just been freed, which new ones will soon get. */
static size_t find_freed_addresses(const struct cgroup *watched, int table, uint64_t *addresses,
				   size_t limit)
{
	struct job *job = job_start(
		ARGS("in-cgroup", watched->directory, "linger", "0", text_format("%zu", limit - 1)),
		NULL);
	size_t count = 0;

	assert_eventually(map_entries(table) == limit, "the threads did not start");
	while (count < limit &&
	       map_next_key(table, count ? &addresses[count - 1] : NULL, &addresses[count]))
		count++;
	assert_succeeds(kill(
		strtol(file_read(text_format("%s/cgroup.procs", watched->directory)), NULL, 10),
		SIGKILL));
	job_finish(job);
	assert_eventually(!map_entries(table), "the threads were not settled");
	return count;
}

/* Counts one more task in every home, so that all tasks go into the hash. */
static void occupy_homes(pid_t pid)
{
	const int homes = map_open(pid, BPF_MAP_TYPE_ARRAY, "thread_homes");
	const uint64_t one_in_hash = UINT64_C(1) << 32;

	for (uint32_t home = 0; home < map_capacity(homes); home++)
		map_set(homes, &home, &one_in_hash);
}

/* An entry of zero is one that another CPU is just deleting. Some are left so for forks to meet. */
START_TEST(a_locked_entry_is_no_full_table)
{
	const struct cgroup watched = cgroup_create("watched");
	struct server server = server_start(
		ARGS("--cgroup", watched.directory, "--interval", "100ms", "--max-tasks", "1000"));
	const int table = map_open(server.job->pid, BPF_MAP_TYPE_HASH, "thread_slots");
	const uint32_t being_deleted = 0;
	uint64_t addresses[64];

	occupy_homes(server.job->pid);
	const size_t count = find_freed_addresses(&watched, table, addresses, COUNT_OF(addresses));

	for (size_t at = 0; at < count; at++)
		map_set(table, &addresses[at], &being_deleted);
	assert_eventually((run_in(watched.directory, ARGS("storm", "threads", "64")),
			   lost(&server, "task_table_busy") > 0),
			  "no fork met a locked entry");
	ck_assert_int_eq(lost(&server, "task_table_full"), 0);
	assert_contains(http_get(&server, "/healthz"), " 200 ");
	server_stop(&server);
}
END_TEST

TEST_SUITE(troubles, marks_leave_the_ring_to_processes, each_cgroup_has_its_own_limit_on_marks,
	   the_table_of_losses_forgets_dead_cgroups, a_locked_entry_is_no_full_table);
HOST_SUITE(name_service, a_stalled_name_service_delays_only_names);
