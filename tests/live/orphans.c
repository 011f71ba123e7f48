/* Processes that outlive the command, and signals that end the wait for them. */
#include <signal.h>

#include "support/live.h"

/* Starts a command that leaves a busy process behind, and waits until that has used some CPU. */
static struct job *start_with_orphan(const char *then)
{
	const struct cgroup cgroup = cgroup_create("orphan");
	const char *script = text_format("in-cgroup %s sh -c 'while :; do :; done' & %s",
					 cgroup.directory, then);
	struct job *job = job_start(ARGS(RUN, "--wait-orphans", "--", "sh", "-c", script), NULL);

	assert_eventually(cgroup_cpu_ns(&cgroup) > 300 * NS_PER_MS, "the orphan does not run");
	return job;
}

static void assert_signal_ends_the_wait(int signal_number, const char *then, int status)
{
	const int64_t before_ns = boot_clock_ns();
	struct job *job = start_with_orphan(then);

	assert_succeeds(kill(job->pid, signal_number));
	job_finish(job);
	assert_status(job, status);
	const int64_t elapsed_ns = boot_clock_ns() - before_ns;
	json_t *report = document_from(ARGS("ptally", "report", RECORDING));

	/* The busy shell, and in-cgroup, which waits for it. */
	ck_assert_uint_eq(size_at(report, "still_running"), 2);
	/* One thread cannot have used 300 ms of CPU in less time than that. */
	assert_between(int_at(report, "wall_ns"), 300 * NS_PER_MS, elapsed_ns);
	assert_lacks(job->err.text, "see --wait-orphans");
}

START_TEST(sigint_after_the_command)
{
	assert_signal_ends_the_wait(SIGINT, "exit 0", 0);
}
END_TEST

START_TEST(sigterm_after_the_command)
{
	assert_signal_ends_the_wait(SIGTERM, "exit 3", 3);
}
END_TEST

START_TEST(sigint_that_kills_the_command)
{
	assert_signal_ends_the_wait(SIGINT, "exec linger", 128 + SIGINT);
}
END_TEST

START_TEST(sigterm_that_the_command_handles)
{
	assert_signal_ends_the_wait(SIGTERM, "trap 'exit 4' TERM; wait", 4);
}
END_TEST

START_TEST(wall_time_covers_an_orphan_that_is_not_waited_for)
{
	const struct job *job = job_run(ARGS(RUN, "--", "sh", "-c", "while :; do :; done &"), NULL);
	json_t *report = document_from(ARGS("ptally", "report", RECORDING));
	json_t *rows = array_at(document_from(ARGS("ptally", "list", RECORDING)), "processes");

	assert_contains(job->err.text, "see --wait-orphans");
	ck_assert_uint_eq(json_array_size(rows), 2);
	json_t *root = json_array_get(rows, 0);

	ck_assert_int_gt(int_at(report, "wall_ns"), life_ns(root));
	for (size_t at = 0; at < json_array_size(rows); at++)
		ck_assert_int_le(int_at(json_array_get(rows, at), "cpu_ns"),
				 int_at(report, "wall_ns"));
}
END_TEST

HOST_SUITE(orphans, sigint_after_the_command, sigterm_after_the_command,
	   sigint_that_kills_the_command, sigterm_that_the_command_handles,
	   wall_time_covers_an_orphan_that_is_not_waited_for);
