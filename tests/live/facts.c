/* The effective user, the name that a process gives itself, and writes that were cancelled. */
#include "support/live.h"
#include "support/scrape.h"

START_TEST(a_setuid_program_has_both_uids)
{
	workload_copy("noop", "owned");
	assert_succeeds(chown("owned", 4242, 0));
	assert_succeeds(chmod("owned", 04755));
	const struct capture capture = capture_run(ARGS(RUN, "--", "sh", "-c", "./owned; exit"));

	assert_json(row_named(&capture, "owned"), "uid", "0");
	assert_json(row_named(&capture, "owned"), "euid", "4242");
	assert_json(capture.root, "euid", "0");
}
END_TEST

START_TEST(a_file_that_is_deleted_at_once_is_cancelled)
{
	const struct capture capture = capture_run(ARGS(
		RUN, "--", "sh", "-c",
		"for each in 1 2 3 4 5 6 7 8; do head -c 1048576 /dev/zero >>brief; rm brief; done; exit"));

	assert_between(capture_total(&capture, "write_bytes"), 8 * MIB, 9 * MIB);
	/* Writeback that another load starts can reach some of the files first. */
	assert_between(capture_total(&capture, "cancelled_write_bytes"), 4 * MIB, 9 * MIB);
	assert_matches(output_of(ARGS("ptally", "report", RECORDING)), "written .*MiB cancelled");
}
END_TEST

START_TEST(workers_have_their_titles)
{
	const struct capture capture = capture_run(
		ARGS(RUN, "--", "sh", "-c",
		     "ptally mark phase one; retitle worker-1 worker-2 worker-2 then-exec; exit"));
	const char *tree = output_of(ARGS("ptally", "tree", RECORDING));

	assert_json(row_named(&capture, "ptally"), "title", "null");
	assert_json(capture.rows, "2.name", "\"retitle\"");
	assert_json(capture.rows, "2.title", "null");
	assert_json(capture.rows, "3.name", "\"retitle\"");
	assert_json(capture.rows, "3.title", "\"worker-1\"");
	assert_json(capture.rows, "4.title", "\"worker-2\"");
	assert_json(row_named(&capture, "noop"), "title", "null");
	assert_contains(tree, "retitle {worker-1}");
	assert_matches(tree, "retitle [{]worker-2[}] (x|×)2");
}
END_TEST

START_TEST(another_thread_can_give_the_title)
{
	const struct capture capture = capture_run(ARGS(RUN, "--", "retitle", "then-thread"));

	assert_json(capture.rows, "0.title", "null");
	assert_json(capture.rows, "1.title", "\"by-a-thread\"");
}
END_TEST

START_TEST(a_title_from_before_the_capture_reaches_a_store)
{
	const struct cgroup cgroup = cgroup_create("watched");
	struct job *job =
		job_start(ARGS("in-cgroup", cgroup.directory, "retitle", "then-wait"), NULL);

	job_await(job, &job->out, "renamed");
	struct server server = server_start(ARGS("--cgroup", cgroup.directory, "--store", "store"));

	server_stop(&server);
	json_t *rows = array_at(document_from(ARGS("ptally", "list", "store")), "processes");

	assert_json(rows, "0.title", "null");
	assert_json(rows, "1.title", "\"waiter\"");
	assert_json(rows, "1.euid", "0");
}
END_TEST

TEST_SUITE(facts, a_setuid_program_has_both_uids, a_file_that_is_deleted_at_once_is_cancelled,
	   workers_have_their_titles, another_thread_can_give_the_title,
	   a_title_from_before_the_capture_reaches_a_store);
