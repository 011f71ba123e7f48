/* More busy lanes than CPUs, so that a kernel that can preempt a hook does so often. */
#include <stdio.h>
#include <stdlib.h>

#include "support/live.h"

enum {
	LANES = 6,
	/* The in-cgroup wrapper, the workload that it starts, and that one's lanes. */
	LAUNCHERS = 2 + LANES,
	LAUNCHER_EXECS = 2,
	TRIES = 3,
};

/* PTALLY_TEST_LANE_TASKS sets another size, for a longer trial by hand. */
static int tasks_per_lane(void)
{
	const char *given = getenv("PTALLY_TEST_LANE_TASKS");

	return given ? (int)strtol(given, NULL, 10) : scaled(700, 100);
}

/* Returns whether the recording says that the kernel skipped a hook. Any other loss fails. */
static bool has_skipped_hook(const struct cgroup *cgroup)
{
	json_t *report = document_from(ARGS("ptally", "report", RECORDING));
	json_t *rows = array_at(document_from(ARGS("ptally", "list", RECORDING)), "processes");
	const int64_t cpu_ns = int_at(report, "totals.cpu_ns.value") - int_at(rows, "0.cpu_ns");
	bool has_skip = int_at(report, "loss.skipped_hooks") > 0;
	json_t *row;
	size_t at;

	/* Even a skip loses no CPU time. The cgroup counts in microseconds. */
	ck_assert_int_eq(cpu_ns / 1000, cgroup_cpu_ns(cgroup) / 1000);
	assert_json(report, "loss.unsettled_tasks", "0");
	assert_json(report, "loss.contended_tasks", "0");
	assert_json(report, "loss.failed_reads", "0");
	json_array_foreach(rows, at, row) {
		assert_json(row, "exit_code", "0");
		has_skip |= json_object_get(json_object_get(row, "inexact"), "end_ns") != NULL;
	}
	return has_skip;
}

/*
 * A hook is skipped while tasks are preempted in it and in all of its backups. That is rare, so
 * one of a few storms must have no skip.
 */
static struct capture capture_lanes(const char *kind)
{
	for (int tries = 1;; tries++) {
		const struct cgroup cgroup = cgroup_create(text_format("truth%d", tries));
		struct job *job = job_run(ARGS(RUN, "--", "in-cgroup", cgroup.directory, "storm",
					       kind, text_format("%d", tasks_per_lane()), "0",
					       text_format("%d", LANES)),
					  NULL);

		assert_status(job, 0);
		if (!has_skipped_hook(&cgroup))
			return capture_read(job);
		ck_assert_msg(tries < TRIES, "a hook was skipped in each of %d storms", TRIES);
		printf("        storm %d had a skipped hook, and is run again\n", tries);
		fflush(stdout);
	}
}

START_TEST(exec_storm)
{
	const struct capture capture = capture_lanes("exec");
	const int count = LANES * tasks_per_lane();

	ck_assert_int_eq(int_at(capture.report, "processes"), LAUNCHERS + count);
	ck_assert_int_eq(int_at(capture.report, "execs"), LAUNCHER_EXECS + count);
	ck_assert_uint_eq(count_rows_named(&capture, "noop"), count);
}
END_TEST

START_TEST(fork_storm)
{
	const struct capture capture = capture_lanes("fork");

	ck_assert_int_eq(int_at(capture.report, "processes"), LAUNCHERS + LANES * tasks_per_lane());
	ck_assert_int_eq(int_at(capture.report, "execs"), LAUNCHER_EXECS);
}
END_TEST

START_TEST(thread_storm)
{
	const struct capture capture = capture_lanes("threads");

	ck_assert_int_eq(int_at(capture.report, "processes"), LAUNCHERS);
	for (size_t at = LAUNCHERS - LANES; at < LAUNCHERS; at++)
		ck_assert_uint_eq(size_at(json_array_get(capture.rows, at), "thread_rows"),
				  tasks_per_lane() + 1);
}
END_TEST

/* A mark has no effect by which a repeat could be told from the first. */
START_TEST(each_mark_arrives_once)
{
	const int lanes = 3, count = 600;
	const struct capture capture = capture_run(ARGS(
		RUN, "--buffer-size", "32M", "--", "sh", "-c",
		text_format("for lane in $(seq %d); do mark-flood %d & done; wait", lanes, count)));
	const char *events = output_of(ARGS("ptally", "events", RECORDING, "--format", "jsonl"));

	assert_json(capture.report, "loss.marks", "0");
	ck_assert_uint_eq(text_count(events, "\"flood\""), lanes * count);
}
END_TEST

/* The programs of last resort would pass the tests above, with fewer safeguards. */
START_TEST(the_programs_meant_for_this_kernel_load)
{
	assert_matches(output_of(ARGS("ptally", "doctor")), "^ok +programs");
}
END_TEST

/* The sampler has a last resort too. Only libbpf's messages show that it was needed. */
START_TEST(the_sampler_meant_for_this_kernel_loads)
{
	const struct job *run = job_run(
		ARGS("env", "PTALLY_DEBUG=1", RUN, "--interval", "20ms", "--", "sleep", "1"), NULL);

	assert_status(run, 0);
	assert_contains(output_of(ARGS("ptally", "waits", RECORDING)), "timer");
	assert_lacks(run->err.text, "sampler_bpf");
}
END_TEST

TEST_SUITE(preemption, the_programs_meant_for_this_kernel_load,
	   the_sampler_meant_for_this_kernel_loads, exec_storm, fork_storm, thread_storm,
	   each_mark_arrives_once);
