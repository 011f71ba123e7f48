/* Who created whom: every way to fork, daemons, zombies, recycled pids and pid namespaces. */
#include <signal.h>

#include "support/live.h"

static json_t *row_for(const struct capture *capture, const char *fact)
{
	return row_where(capture, "pid", int_at(workload_json(capture), fact));
}

static void assert_every_fork(const char *const *wrapper)
{
	static const char *const children[] = {
		"vfork",   "clone3",	 "new_namespace", "into_cgroup",
		"creator", "ring_owner", "from_thread",
	};
	struct cgroup cgroup = cgroup_create("elsewhere");
	struct capture capture =
		capture_run(args_join(wrapper, ARGS(RUN, "--", "forks", cgroup.directory)));
	int64_t ring_threads = int_at(workload_json(&capture), "ring_threads");

	ck_assert_uint_eq(json_array_size(capture.rows), COUNT_OF(children) + 2);
	ck_assert_ptr_eq(row_for(&capture, "root"), capture.root);
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		assert_child_of(row_for(&capture, children[i]), capture.root);
		assert_json(row_for(&capture, children[i]), "exit_code", "0");
	}
	/* CLONE_PARENT changes who reaps it, and not who created it. */
	assert_child_of(row_for(&capture, "sibling"), row_for(&capture, "creator"));

	ck_assert_str_eq(string_at(row_for(&capture, "into_cgroup"), "cgroup"), cgroup.path);
	ck_assert_str_eq(string_at(row_for(&capture, "clone3"), "cgroup"), sandbox_cgroup()->path);

	ck_assert_int_gt(ring_threads, 1);
	ck_assert_int_eq(int_at(row_for(&capture, "ring_owner"), "threads"), ring_threads);
	ck_assert_int_eq(int_at(capture.root, "threads"), 2);
	ck_assert_int_eq(int_at(row_for(&capture, "from_thread"), "threads"), 1);
}

START_TEST(every_way_to_fork)
{
	assert_every_fork(NULL);
}
END_TEST

START_TEST(inside_a_pid_namespace)
{
	assert_every_fork(ARGS("unshare", "-pf", "--mount-proc"));
}
END_TEST

START_TEST(daemon_and_zombie_outlive_the_command)
{
	struct cgroup cgroup = cgroup_create("truth");
	struct capture capture =
		capture_run(ARGS(RUN, "--", "in-cgroup", cgroup.directory, "survivors", "200"));
	json_t *worker = row_for(&capture, "worker"), *zombie = row_for(&capture, "zombie");

	assert_succeeds(kill((pid_t)int_at(worker, "pid"), 0));
	assert_succeeds(kill((pid_t)int_at(zombie, "pid"), 0));
	assert_cpu_matches_cgroup(&capture, &cgroup);

	assert_child_of(worker, row_for(&capture, "middle"));
	ck_assert_int_ge(int_at(worker, "cpu_ns"), 200 * NS_PER_MS);
	assert_json(worker, "end_ns", "null");
	assert_json(worker, "exit_code", "null");
	assert_json(capture.report, "still_running",
		    text_format("[\"%s\"]", string_at(worker, "id")));
	assert_matches(capture.job->err.text, "still running");

	assert_child_of(zombie, worker);
	ck_assert_int_ge(int_at(zombie, "cpu_ns"), 200 * NS_PER_MS);
	assert_json(zombie, "exit_code", "7");
}
END_TEST

static void assert_subtree(json_t *root, json_t *child)
{
	const char *id = string_at(root, "id");
	json_t *tree = document_from(ARGS("ptally", "tree", RECORDING, "--root", id));

	assert_child_of(child, root);
	assert_json(tree, "members", text_format("[\"%s\", \"%s\"]", id, string_at(child, "id")));
	ck_assert_int_eq(int_at(tree, "totals.cpu_ns.value"),
			 int_at(root, "cpu_ns") + int_at(child, "cpu_ns"));
}

START_TEST(recycled_pid_is_two_processes)
{
	struct capture capture = capture_run(ARGS(RUN, "--", "reuse-pid"));
	json_t *first = row_where(&capture, "exit_code", 11);
	json_t *second = row_where(&capture, "exit_code", 21);
	const char *pid = document_show(value_at(first, "pid"));
	struct job *ambiguous = job_run(ARGS("ptally", "tree", RECORDING, "--root", pid), NULL);

	ck_assert_uint_eq(json_array_size(capture.rows), 5);
	ck_assert_int_eq(int_at(first, "pid"), int_at(second, "pid"));
	assert_subtree(first, row_where(&capture, "exit_code", 12));
	assert_subtree(second, row_where(&capture, "exit_code", 22));

	assert_between(ambiguous->status, 1, 2);
	assert_contains(ambiguous->err.text, string_at(first, "id"));
	assert_contains(ambiguous->err.text, string_at(second, "id"));
}
END_TEST

START_TEST(strangers_are_left_out)
{
	struct job *job = job_start(ARGS(RUN, "--", "converse"), NULL);

	job_await(job, &job->out, "listening\n");
	output_of(ARGS("storm", "exec", "8"));
	job_send(job, "quit\n");
	job_finish(job);
	assert_status(job, 6);
	ck_assert_uint_eq(json_array_size(capture_read(job).rows), 1);
}
END_TEST

TEST_SUITE(lineage, every_way_to_fork, inside_a_pid_namespace,
	   daemon_and_zombie_outlive_the_command, recycled_pid_is_two_processes,
	   strangers_are_left_out);
