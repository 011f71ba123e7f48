/* The number of jobs that `simulate` calls safe, tried under a real memory limit. */
#include "support/live.h"

#define LIMIT "110M"

/* Runs the build in a cgroup with that limit, and returns make's status. */
static int build_within_limit(const char *directory, int64_t jobs)
{
	struct job *job = job_run(
		ARGS("in-cgroup", directory, "make", "-s", text_format("-j%d", (int)jobs)), NULL);

	return job->status;
}

START_TEST(the_safe_number_fits_and_twice_that_does_not)
{
	const char *directory = "/sys/fs/cgroup/small";

	/* Each job holds its memory until the sleep ends its input. */
	file_write("Makefile", 0644,
		   "all: a b c d e f\n"
		   "a b c d e f: ; sleep 2 | share workers 30 0 >/dev/null\n");
	capture_run(ARGS(RUN, "--files", "--", "make", "-s", "-j2"));
	const int64_t safe_jobs =
		int_at(document_from(ARGS("ptally", "simulate", "--memory", LIMIT, RECORDING)),
		       "safe_jobs");

	ck_assert_int_eq(safe_jobs, 3);
	file_write("/sys/fs/cgroup/cgroup.subtree_control", 0, "+memory");
	assert_succeeds(mkdir(directory, 0755));
	file_write(text_format("%s/memory.max", directory), 0, LIMIT);
	ck_assert_int_eq(build_within_limit(directory, safe_jobs), 0);
	assert_contains(file_read(text_format("%s/memory.events", directory)), "oom_kill 0");
	ck_assert_int_ne(build_within_limit(directory, 2 * safe_jobs), 0);
	assert_lacks(file_read(text_format("%s/memory.events", directory)), "oom_kill 0");
}
END_TEST

GUEST_SUITE(safe_jobs, the_safe_number_fits_and_twice_that_does_not);
