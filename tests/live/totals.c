/* Total CPU against a fresh cgroup's, and exact counts, for the loads that other tools miss. */
#include "support/live.h"

/* The in-cgroup wrapper, and the workload that it starts. */
#define LAUNCHERS 2

static struct capture capture_storm(const char *kind, int count, int ms)
{
	struct cgroup cgroup = cgroup_create("truth");
	struct capture capture =
		capture_run(ARGS(RUN, "--", "in-cgroup", cgroup.directory, "storm", kind,
				 text_format("%d", count), text_format("%d", ms)));

	assert_cpu_matches_cgroup(&capture, &cgroup);
	assert_json(capture.report, "still_running", "[]");
	return capture;
}

static void assert_children_burned(const struct capture *capture, int count, int ms)
{
	ck_assert_uint_eq(json_array_size(capture->rows), LAUNCHERS + count);
	for (int i = 0; i < count; i++) {
		json_t *child = json_array_get(capture->rows, LAUNCHERS + i);

		assert_child_of(child, value_at(capture->rows, "1"));
		ck_assert_int_ge(int_at(child, "cpu_ns"), ms * NS_PER_MS);
		ck_assert_int_eq(int_at(child, "exit_code"), 0);
	}
}

START_TEST(exec_storm)
{
	int count = 5000;
	struct capture capture = capture_storm("exec", count, 0);

	ck_assert_int_eq(int_at(capture.report, "processes"), LAUNCHERS + count);
	ck_assert_int_eq(int_at(capture.report, "execs"), LAUNCHERS + count);
	ck_assert_uint_eq(count_rows_named(&capture, "noop"), count);
}
END_TEST

/* Totals can agree although two processes that were settled at once swapped their counters. */
START_TEST(each_row_has_its_own_counters)
{
	/* Slow under emulation, but that kernel has a way of its own to mix them up. */
	const bool has_private_stacks =
		!strncmp(file_read("/proc/sys/kernel/osrelease"), "6.18.", 5);
	const int count = scaled(8000, has_private_stacks ? 8000 : 400);
	int children = 0;
	json_t *row;
	size_t i;

	const struct capture capture = capture_storm("signed", count, 0);

	json_array_foreach(capture.rows, i, row) {
		if (int_at(row, "write_chars") == 0 && int_at(row, "pid") % 65536)
			continue;
		ck_assert_int_eq(int_at(row, "write_chars"), int_at(row, "pid") % 65536);
		children++;
	}
	ck_assert_int_ge(children, count);
}
END_TEST

START_TEST(fork_storm)
{
	int count = 5000;
	struct capture capture = capture_storm("fork", count, 0);

	ck_assert_int_eq(int_at(capture.report, "processes"), LAUNCHERS + count);
	ck_assert_int_eq(int_at(capture.report, "execs"), LAUNCHERS);
}
END_TEST

START_TEST(brief_processes_each_have_a_row)
{
	int count = scaled(200, 40);
	struct capture capture = capture_storm("fork", count, 10);

	assert_children_burned(&capture, count, 10);
}
END_TEST

/* A sweep must not make the kernel skip a hook that runs on its CPU meanwhile. */
START_TEST(constant_sweeps_lose_nothing)
{
	capture_run(ARGS(
		RUN, "--interval", "1ms", "--", "sh", "-c",
		"for i in $(seq 300); do pause & all=\"$all $!\"; done; storm exec 2000; kill $all; wait"));
}
END_TEST

START_TEST(parent_ignores_sigchld)
{
	int count = scaled(500, 100);
	struct capture capture = capture_storm("unwaited", count, 1);

	assert_children_burned(&capture, count, 1);
}
END_TEST

START_TEST(brief_threads)
{
	int count = scaled(900, 100);
	struct capture capture = capture_storm("threads", count, 1);
	json_t *storm = row_named(&capture, "storm");

	ck_assert_int_eq(int_at(capture.report, "processes"), LAUNCHERS);
	ck_assert_int_eq(int_at(storm, "threads"), count + 1);
	ck_assert_uint_eq(size_at(storm, "thread_rows"), count + 1);
}
END_TEST

START_TEST(daemon_with_wait_orphans)
{
	struct cgroup cgroup = cgroup_create("truth");
	struct capture capture = capture_run(ARGS(RUN, "--wait-orphans", "--", "in-cgroup",
						  cgroup.directory, "late-daemon", "300"));
	json_t *worker = row_where(&capture, "exit_code", 5);

	assert_cpu_matches_cgroup(&capture, &cgroup);
	ck_assert_int_eq(int_at(capture.report, "processes"), LAUNCHERS + 2);
	assert_json(capture.report, "still_running", "[]");
	assert_json(capture.report, "exit_code", "0");
	ck_assert_int_ge(int_at(worker, "cpu_ns"), 300 * NS_PER_MS);
	ck_assert_int_gt(int_at(worker, "end_ns"), int_at(capture.root, "end_ns"));
}
END_TEST

TEST_SUITE(totals, each_row_has_its_own_counters, brief_processes_each_have_a_row,
	   parent_ignores_sigchld, brief_threads, daemon_with_wait_orphans);
/* The guests run the same storms with several lanes, in preemption.c. */
HOST_SUITE(one_lane, exec_storm, fork_storm, constant_sweeps_lose_nothing);
