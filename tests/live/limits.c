/* Under a low resource limit, ptally either works or names that limit. */
#include <sys/resource.h>

#include "support/live.h"

struct sweep {
	const char *name; /* as the message gives it */
	int resource;
	rlim_t first;
	rlim_t step;
	bool is_through_sudo;
};

static const struct sweep *current;
static rlim_t current_value;

static void apply_limit(void)
{
	if (current->is_through_sudo)
		user_become();
	if (setrlimit(current->resource, &(struct rlimit){ current_value, current_value }) < 0)
		_exit(99);
}

/* Raises the limit until the command succeeds. It has to start low enough to fail. */
static void assert_limit_is_named(const struct sweep *sweep, const char *const *argv)
{
	enum {
		STEP_LIMIT = 200
	};
	uint32_t refusals = 0;

	current = sweep;
	for (uint32_t step = 0; step < STEP_LIMIT; step++) {
		current_value = sweep->first + step * sweep->step;
		const struct job *job =
			job_run(argv, &(struct job_options){ .prepare = apply_limit });

		if (job->status == 0) {
			ck_assert_uint_gt(refusals, 0);
			return;
		}
		/* The dynamic linker gave up before ptally began. */
		if (job->status == 127)
			continue;
		ck_assert_msg(strstr(job->err.text, sweep->name), "%s %llu: status %d:\n%.2000s",
			      sweep->name, (unsigned long long)current_value, job->status,
			      job->err.text);
		assert_lacks(job->err.text, "CONFIG_");
		refusals++;
	}
	ck_abort_msg("no value of %s was enough", sweep->name);
}

START_TEST(open_files)
{
	assert_limit_is_named(&(struct sweep){ "ulimit -n", RLIMIT_NOFILE, 4, 1 },
			      ARGS(RUN, "--json", "report.json", "--", "noop"));
}
END_TEST

START_TEST(open_files_through_sudo)
{
	user_create(SUDO_WITHOUT_PASSWORD);
	assert_limit_is_named(&(struct sweep){ "ulimit -n", RLIMIT_NOFILE, 4, 1, true },
			      ARGS(RUN, "--", "noop"));
}
END_TEST

START_TEST(memory)
{
	assert_limit_is_named(&(struct sweep){ "ulimit -v", RLIMIT_AS, 8 * MIB, 2 * MIB },
			      ARGS(RUN, "--", "noop"));
	assert_limit_is_named(&(struct sweep){ "ulimit -d", RLIMIT_DATA, MIB, 2 * MIB },
			      ARGS(RUN, "--", "noop"));
}
END_TEST

START_TEST(file_size)
{
	assert_limit_is_named(&(struct sweep){ "ulimit -f", RLIMIT_FSIZE, 0, 4 * KIB },
			      ARGS(RUN, "--", "noop"));
}
END_TEST

START_TEST(processes)
{
	user_create(SUDO_WITHOUT_PASSWORD);
	assert_limit_is_named(&(struct sweep){ "ulimit -u", RLIMIT_NPROC, 1, 1, true },
			      ARGS(RUN, "--", "noop"));
}
END_TEST

/* Each step loads the programs, which takes seconds in the guest. */
HOST_SUITE(limits, open_files, open_files_through_sudo, memory, file_size, processes);
