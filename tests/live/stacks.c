/* `stacks` and `summary` on one real capture. */
#include "support/live.h"

static int64_t sum_of_lines(const char *lines)
{
	int64_t sum = 0;

	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		sum += strtoll(memrchr(lines, ' ', end - lines), NULL, 10);
	return sum;
}

static json_t *group_of(const char *by, const char *key)
{
	json_t *summary = document_from(ARGS("ptally", "summary", RECORDING, "--by", by)), *group;
	size_t i;

	json_array_foreach(array_at(summary, "groups"), i, group)
		if (!strcmp(string_at(group, "key"), key))
			return group;
	ck_abort_msg("no group %s in %s", key, document_show(summary));
	return NULL;
}

static void check_threads(const struct capture *capture)
{
	const char *lines = output_of(
		ARGS("ptally", "stacks", RECORDING, "--aggregate-threads", "--stack-format=flame"));
	struct job *both = job_run(
		ARGS("ptally", "stacks", RECORDING, "--aggregate-threads", "--per-thread-stacks"),
		NULL);

	ck_assert_int_eq(sum_of_lines(lines), capture_total(capture, "cpu_ns"));
	assert_matches(lines, "^sh;in-cgroup;threads;\\[thread beta worker\\] [0-9]{8,}$");
	assert_status(both, 2);
}

static void check_unreadable_files(void)
{
	struct job *job = job_run(ARGS("ptally", "stacks", RECORDING, "absent"), NULL);

	assert_status(job, 1);
	ck_assert_str_eq(job->out.text, "");
	job = job_run(ARGS("ptally", "stacks", "-k", RECORDING, "absent", RECORDING), NULL);
	assert_status(job, 0);
	assert_contains(job->out.text, "from 2 recordings");
	assert_matches(job->out.text, "^Skipped: .*absent");
	assert_lacks(job->out.text, "earlier");
	assert_status(job_run(ARGS("ptally", "summary", "-k", "absent", "/dev/null"), NULL), 1);
}

START_TEST(a_real_capture_adds_up)
{
	static const char script[] = "ptally mark phase work; in-cgroup \"$1\" threads named 20\n"
				     "ptally mark phase rest; burn 50; exit 0";
	struct cgroup cgroup = cgroup_create("truth");
	struct capture capture = capture_run(
		ARGS(RUN, "--states", "--", "sh", "-c", script, "sh", cgroup.directory));
	const int64_t truth_ns = cgroup_cpu_ns(&cgroup);
	const int64_t inside_ns = int_at(row_named(&capture, "threads"), "cpu_ns") +
				  int_at(row_named(&capture, "in-cgroup"), "cpu_ns");
	const int64_t across_ns = capture_total(&capture, "cpu_ns") - inside_ns -
				  int_at(row_named(&capture, "burn"), "cpu_ns");

	assert_near(int_at(group_of("cgroup", cgroup.path), "sum"), truth_ns, truth_ns / 1000);
	/* The shell and the two marks lie across the edges, so their parts are estimates. */
	assert_near(int_at(group_of("phase", "work"), "sum"), inside_ns + across_ns / 2,
		    across_ns / 2 + 1);
	ck_assert_int_eq(sum_of_lines(output_of(ARGS("ptally", "stacks", RECORDING, "--metric",
						     "sleeping", "--stack-format=flame"))),
			 int_at(capture.report, "state_ns.sleeping.value"));
	check_threads(&capture);
	check_unreadable_files();
}
END_TEST

HOST_SUITE(stacks, a_real_capture_adds_up);
