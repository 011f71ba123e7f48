/* Threads: one row per process whichever thread execs or exits, and a row per thread within it. */
#include "support/live.h"
#include "support/maps.h"

#define BURN_MS 60

/* Runs the threads workload, and returns its row once that is found to hold all of its CPU. */
static json_t *capture_threads(const char *kind, int status, struct capture *capture)
{
	struct cgroup cgroup = cgroup_create("truth");
	struct job *job = job_run(ARGS(RUN, "--", "in-cgroup", cgroup.directory, "threads", kind,
				       text_format("%d", BURN_MS)),
				  NULL);
	json_t *row, *thread;
	int64_t sum_ns = 0;
	size_t i;

	assert_status(job, status);
	*capture = capture_read(job);
	ck_assert_uint_eq(json_array_size(capture->rows), 2);
	assert_cpu_matches_cgroup(capture, &cgroup);
	assert_json(capture->report, "still_running", "[]");

	row = value_at(capture->rows, "1");
	ck_assert_int_eq(int_at(row, "exit_code"), status);
	ck_assert_int_eq(int_at(row, "threads"), 3);
	ck_assert_uint_eq(size_at(row, "thread_rows"), 3);
	json_array_foreach(array_at(row, "thread_rows"), i, thread) {
		ck_assert_int_ge(int_at(thread, "cpu_ns"), BURN_MS * NS_PER_MS);
		sum_ns += int_at(thread, "cpu_ns");
	}
	ck_assert_int_eq(sum_ns, int_at(row, "cpu_ns"));
	return row;
}

START_TEST(exec_from_a_second_thread)
{
	struct capture capture;
	json_t *row = capture_threads("exec", 9, &capture);

	ck_assert_str_eq(string_at(row, "name"), "burn");
	ck_assert_uint_eq(size_at(row, "images"), 2);
	ck_assert_int_gt(int_at(row, "end_ns"), int_at(row, "images.1.start_ns"));
}
END_TEST

START_TEST(leader_exits_first)
{
	struct capture capture;
	json_t *row = capture_threads("leader-first", 9, &capture);

	/* The three threads burn one after another, so the process outlasts all three burns. */
	ck_assert_int_ge(life_ns(row), NS_PER_MS * BURN_MS * 5 / 2);
}
END_TEST

static void assert_thread(json_t *row, json_t *truth, const char *name)
{
	json_t *thread;
	size_t i;

	json_array_foreach(array_at(row, "thread_rows"), i, thread) {
		if (int_at(thread, "tid") != int_at(truth, "tid"))
			continue;
		ck_assert_str_eq(string_at(thread, "name"), name);
		ck_assert_int_ge(int_at(thread, "cpu_ns"), int_at(truth, "cpu_ns"));
		return;
	}
	ck_abort_msg("no thread %s in %s", document_show(truth), document_show(row));
}

START_TEST(threads_keep_their_names)
{
	struct capture capture;
	json_t *row = capture_threads("named", 0, &capture), *facts = workload_json(&capture);

	ck_assert_str_eq(string_at(row, "name"), "threads");
	assert_thread(row, value_at(facts, "leader"), "threads");
	assert_thread(row, value_at(facts, "alpha"), "alpha");
	assert_thread(row, value_at(facts, "beta worker"), "beta worker");
}
END_TEST

START_TEST(no_entry_is_left_in_a_map)
{
	static const char script[] = "echo idle; read line\n"
				     "for round in 1 2 3 4 5 6 7 8 9 10; do\n"
				     "	threads exec 0; threads leader-first 0\n"
				     "done\n"
				     "echo idle; read line";
	struct job *job = job_start(ARGS(RUN, "--", "sh", "-c", script), NULL);
	size_t at_rest;

	job_await(job, &job->out, "idle\n");
	at_rest = hash_map_entries(job->pid);
	ck_assert_uint_gt(at_rest, 0);
	job_send(job, "\n");
	job_await(job, &job->out, "idle\n");
	assert_eventually(hash_map_entries(job->pid) <= at_rest,
			  "the maps hold %zu entries, not %zu", hash_map_entries(job->pid),
			  at_rest);
	job_send(job, "\n");
	job_finish(job);
	assert_status(job, 0);
	ck_assert_uint_eq(json_array_size(capture_read(job).rows), 21);
}
END_TEST

START_TEST(slots_are_given_back)
{
	const struct capture capture =
		capture_run(ARGS(RUN, "--max-tasks", "200", "--", "sh", "-c",
				 "storm fork 300; storm threads 300; exit 0"));

	ck_assert_uint_eq(json_array_size(capture.rows), 303);
	assert_json(capture.report, "capture.kernel_threads", "0");
	assert_json(capture.report, "capture.kernel_processes", "0");
}
END_TEST

TEST_SUITE(threads, slots_are_given_back, exec_from_a_second_thread, leader_exits_first,
	   threads_keep_their_names, no_entry_is_left_in_a_map);
