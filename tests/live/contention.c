/* Who took whose CPU: other processes, what is outside the scope, or a quota. */
#include <stdlib.h>

#include "support/live.h"
#include "support/scrape.h"
#include "support/series.h"

#define CONTENTION_TOTAL "ptally_contention_seconds_total"

/* Sums the entries of one array of `waits` in which those two keys have those values. */
static int64_t sum_where(json_t *waits, const char *array, const char *const *keys_and_values)
{
	int64_t sum_ns = 0;
	json_t *row;
	size_t at;

	json_array_foreach(array_at(waits, array), at, row)
		if (!strcmp(string_at(row, keys_and_values[0]), keys_and_values[1]) &&
		    !strcmp(string_at(row, keys_and_values[2]), keys_and_values[3]))
			sum_ns += int_at(row, "time_ns");
	return sum_ns;
}

static char *container_id(char digit)
{
	return text_format("%c%063d", digit, 0);
}

/* Returns a command that burns CPU in a container of its own, on one CPU. */
static char *contained_burner(const char *name, char digit, int cpu, int ms)
{
	const struct cgroup cgroup =
		cgroup_create(text_format("all/docker-%s.scope", container_id(digit)));

	workload_copy("burn", name);
	return text_format("taskset -c %d in-cgroup %s ./%s %d", cpu, cgroup.directory, name, ms);
}

/* The neighbour shares the victim's CPU, and has less to do. The far one is the busiest. */
static char *three_containers(void)
{
	return text_format("%s & %s & %s; wait", contained_burner("victim", '1', 0, 900),
			   contained_burner("neighbour", '2', 0, 400),
			   contained_burner("far", '3', 1, 1000));
}

START_TEST(the_one_on_the_victims_cpu_is_named)
{
	cgroup_create("all");
	const struct capture capture =
		capture_run(ARGS(RUN, "--states", "--", "sh", "-c", three_containers()));
	json_t *waits = document_from(ARGS("ptally", "waits", RECORDING));
	json_t *neighbour = row_named(&capture, "neighbour");
	const char *victim = string_at(row_named(&capture, "victim"), "id");
	const int64_t ran_ns = int_at(neighbour, "state_ns.running");

	/* The two do not start at the same instant, and an exit takes long in a guest. */
	assert_between(sum_where(waits, "contention",
				 ARGS("victim", victim, "culprit", string_at(neighbour, "id"))),
		       ran_ns * 7 / 10, ran_ns * scaled(105, 140) / 100);
	ck_assert_int_eq(sum_where(waits, "contention",
				   ARGS("victim", victim, "culprit",
					string_at(row_named(&capture, "far"), "id"))),
			 0);
	assert_matches(output_of(ARGS("ptally", "waits", RECORDING)),
		       "victim \\([0-9]+\\) in 10+ +neighbour \\([0-9]+\\) in 20+");
}
END_TEST

START_TEST(what_is_out_of_scope_stays_unnamed)
{
	workload_copy("burn", "tenant");
	job_start(ARGS("taskset", "-c", "0", "./tenant", "60000"), NULL);
	const struct capture capture =
		capture_run(ARGS(RUN, "--states", "--", "taskset", "-c", "0", "burn", "400"));
	json_t *waits = document_from(ARGS("ptally", "waits", RECORDING));
	json_t *victim = row_named(&capture, "burn");
	const int64_t queued_ns = int_at(victim, "runqueue_ns");

	ck_assert_int_gt(queued_ns, 100 * NS_PER_MS);
	assert_near(sum_where(waits, "contention",
			      ARGS("victim", string_at(victim, "id"), "culprit", "(outside)")),
		    queued_ns, queued_ns * scaled(10, 35) / 100);
	assert_lacks(document_show(waits), "tenant");
}
END_TEST

START_TEST(serve_exports_pairs_of_containers)
{
	const struct cgroup all = cgroup_create("all");
	struct server server = server_start(ARGS("--states", "--cgroup", all.directory));
	const char *victim = text_format("victim=\"%s\"", container_id('1'));
	const char *neighbour = text_format("culprit=\"%s\"", container_id('2'));
	const char *text;

	output_of(ARGS("sh", "-c", three_containers()));
	assert_eventually(series_sum(text = scrape(&server), CONTENTION_TOTAL,
				     ARGS(victim, neighbour)) > 0.25,
			  "the neighbour is not named in %.3000s", text);
	assert_lacks(text, text_format("%s,culprit=\"%s\"", victim, container_id('3')));
	server_stop(&server);
}
END_TEST

static int64_t throttled_ns(const char *directory)
{
	static const char key[] = "throttled_usec ";
	const char *line = strstr(file_read(text_format("%s/cpu.stat", directory)), key);

	ck_assert_ptr_nonnull(line);
	return strtoll(line + strlen(key), NULL, 10) * 1000;
}

/* Captures a job under that quota, and checks its waits against cpu.stat. */
static struct capture check_quota(const char *quota, const char *option)
{
	const char *directory = "/sys/fs/cgroup/limited";

	file_write("/sys/fs/cgroup/cgroup.subtree_control", 0, "+cpu");
	output_of(ARGS("mkdir", "-p", directory));
	file_write(text_format("%s/cpu.max", directory), 0, quota);
	const struct capture capture = capture_run_when_sampling(
		ARGS(option), ARGS("taskset", "-c", "0", "in-cgroup", directory, "burn", "800"));
	const int64_t truth_ns = throttled_ns(directory);
	const char *id = string_at(row_named(&capture, "burn"), "id");

	assert_succeeds(rmdir(directory));
	assert_near(sum_where(document_from(ARGS("ptally", "waits", RECORDING)), "waits",
			      ARGS("id", id, "reason", "throttled")),
		    truth_ns, truth_ns / 20);
	return capture;
}

START_TEST(throttled_time_is_the_cgroups)
{
	check_quota("20000 100000", "--states");
	assert_matches(output_of(ARGS("ptally", "stacks", "--metric", "throttled", RECORDING)),
		       "burn +1 +[0-9.]+s +100.0%");
}
END_TEST

/*
 * The job waits on a pipe until ptally is sampling. On a slow machine that wait outranks the quota
 * among the findings, and blurs the job's wall time, so the gain is measured on `burn` alone.
 */
START_TEST(a_higher_quota_gains_what_was_promised)
{
	const struct capture before = check_quota("20000 100000", "--no-args");
	const struct capture after = check_quota("max", "--no-args");
	json_t *finding = finding_of(before.report, "throttled");

	ck_assert_ptr_nonnull(finding);
	ck_assert_int_gt(life_ns(row_named(&before, "burn")) - life_ns(row_named(&after, "burn")),
			 int_at(finding, "stake_ns") / 2);
	assert_lacks(document_show(value_at(after.report, "findings")), "throttled");
}
END_TEST

TEST_SUITE(contention, the_one_on_the_victims_cpu_is_named, what_is_out_of_scope_stays_unnamed);
HOST_SUITE(contention_metrics, serve_exports_pairs_of_containers);
GUEST_SUITE(quota, throttled_time_is_the_cgroups, a_higher_quota_gains_what_was_promised);
