/* Attaching to what is already running, by pid, by cgroup, or all of it. */
#include <signal.h>

#include "support/live.h"
#include "support/recording.h"

#define SHELL_WORK "i=0; while [ $i -lt 300 ]; do i=$((i + 1)); done"

static int64_t start_ticks_of(pid_t pid)
{
	const char *field = strrchr(file_read(text_format("/proc/%d/stat", pid)), ')');

	for (int number = 2; number < 22; number++)
		field = strchr(field, ' ') + 1;
	return strtoll(field, NULL, 10);
}

static void assert_seeded_rows(const char *file, const struct shell *shell, pid_t older,
			       int64_t truth_ns, int64_t older_ticks)
{
	const struct capture capture = recording_read(file);
	json_t *row = row_where(&capture, "pid", older);

	assert_cpu_is(&capture, truth_ns);
	ck_assert_int_eq(int_at(capture.report, "processes"), 3);
	ck_assert_int_eq(int_at(row, "start_ns") / (NS_PER_S / sysconf(_SC_CLK_TCK)), older_ticks);
	assert_child_of(row, row_where(&capture, "pid", shell->pid));
	assert_json(row, "name", "\"linger\"");
	assert_json(row, "argv", "[\"linger\", \"0\", \"2\", \"\"]");
	assert_json(row, "threads", "3");
	assert_json(row, "signal", "9");
	ck_assert_str_eq(string_at(row, "cgroup"), shell->cgroup.path);
	ck_assert_str_eq(string_at(row, "cwd"), absolute_path("."));
	assert_json(capture.report, "root", "null");
	assert_between(int_at(capture.report, "wall_ns"), 200 * NS_PER_MS,
		       WAIT_TIMEOUT_S * NS_PER_S);
}

/* Three instances side by side, the last with a boot clock of its own. */
START_TEST(older_processes_keep_their_identity_and_not_their_past)
{
	struct shell shell = shell_start("subject");
	struct shell stranger = shell_start("stranger");

	shell_run(&shell, SHELL_WORK "; burn 50");
	const pid_t older = shell_start_sleeper(&shell, "linger", "0 2 ''");
	const int64_t older_ticks = start_ticks_of(older);
	struct job *by_pid = recorder_start("pid.ptally", ARGS("--pid", shell.pid_text));
	struct job *by_cgroup =
		recorder_start("cgroup.ptally", ARGS("--cgroup", shell.cgroup.path));
	struct job *shifted = job_start(ARGS("in-namespace", "time", "ptally", "record", "--pid",
					     shell.pid_text, "-o", "time.ptally"),
					NULL);

	job_await_ready(shifted);
	const int64_t before_ns = cgroup_cpu_ns(&shell.cgroup);

	shell_run(&stranger, "burn 20");
	shell_run(&shell, text_format(SHELL_WORK "; burn 200; kill -9 %d; wait", older));
	job_close_input(shell.job);
	job_finish(shell.job);
	/* A scope of pids is over when they are. */
	job_finish(by_pid);
	job_finish(shifted);
	assert_status(by_pid, 0);
	assert_status(shifted, 0);
	recorder_finish(by_cgroup);
	for (const char *const *file = ARGS("pid.ptally", "cgroup.ptally", "time.ptally"); *file;
	     file++)
		assert_seeded_rows(*file, &shell, older, cgroup_cpu_ns(&shell.cgroup) - before_ns,
				   older_ticks);
}
END_TEST

static void move_to(const struct shell *shell, const struct cgroup *cgroup)
{
	file_write(text_format("%s/cgroup.procs", cgroup->directory), 0644, shell->pid_text);
}

START_TEST(a_mover_is_charged_for_its_time_inside)
{
	struct shell shell = shell_start("outside");
	const struct cgroup watched = cgroup_create("watched");
	const struct cgroup below = cgroup_create("watched/below");
	struct job *recorder = recorder_start(RECORDING, ARGS("--cgroup", watched.directory));

	for (int visit = 0; visit < 2; visit++) {
		shell_run(&shell, SHELL_WORK "; burn 20 1");
		move_to(&shell, visit ? &below : &watched);
		shell_run(&shell, SHELL_WORK "; burn 100");
		move_to(&shell, &shell.cgroup);
	}
	shell_run(&shell, SHELL_WORK);
	recorder_finish(recorder);
	const struct capture capture = recording_read(RECORDING);

	assert_cpu_is(&capture, cgroup_cpu_ns(&watched));
	ck_assert_int_eq(int_at(capture.report, "processes"), 3);
	assert_json(capture.report, "still_running", "[]");
	assert_json(capture.report, "failed", "[]");
	assert_json(row_where(&capture, "pid", shell.pid), "inexact.end_ns", "\"left_scope\"");
	ck_assert_str_eq(string_at(capture.rows, "2.cgroup"), below.path);
}
END_TEST

START_TEST(run_includes_a_daemon)
{
	struct shell daemon = shell_start("daemon");
	const int64_t before_ns = cgroup_cpu_ns(&daemon.cgroup);
	struct job *run =
		job_start(ARGS(RUN, "--include", daemon.pid_text, "--", "converse"), NULL);

	job_await(run, &run->out, "listening");
	shell_run(&daemon, "burn 200");
	job_send(run, "quit\n");
	job_finish(run);
	assert_status(run, 6);
	const struct capture capture = recording_read(RECORDING);
	json_t *command = row_named(&capture, "converse");
	const int64_t truth_ns = cgroup_cpu_ns(&daemon.cgroup) - before_ns;

	assert_near(capture_total(&capture, "cpu_ns") - int_at(command, "cpu_ns"), truth_ns,
		    truth_ns / 1000);
	ck_assert_str_eq(string_at(capture.report, "root"), string_at(command, "id"));
	ck_assert_uint_eq(size_at(document_from(ARGS("ptally", "tree", RECORDING)), "members"), 3);
}
END_TEST

START_TEST(all_is_what_the_pid_namespace_sees)
{
	struct shell stranger = shell_start("stranger");
	struct job *job = job_start(ARGS("in-namespace", "pid", "sh", "-c",
					 "ptally record --all -o " RECORDING
					 " & read go; burn 30; kill $!; wait $!"),
				    NULL);

	job_await_ready(job);
	shell_run(&stranger, "noop");
	job_send(job, "\n");
	job_finish(job);
	assert_status(job, 0);
	const struct capture capture = recording_read(RECORDING);

	ck_assert_int_eq(int_at(capture.report, "processes"), 3);
	assert_json(row_named(&capture, "sh"), "pid", "1");
	assert_json(row_named(&capture, "ptally"), "pid", "2");
	assert_child_of(row_named(&capture, "burn"), row_named(&capture, "sh"));
}
END_TEST

START_TEST(attaching_in_a_storm_duplicates_and_leaks_nothing)
{
	struct shell shell = shell_start("storm");

	job_send(shell.job, "storm endless 20 & storm endless 20 &\n");
	job_await(shell.job, &shell.job->out, "looping");
	job_await(shell.job, &shell.job->out, "looping");
	/* They start together, or the first would record all through the second's slow start. */
	struct job *by_pid = job_start(
		ARGS("ptally", "record", "-o", "pid.ptally", "--pid", shell.pid_text), NULL);
	struct job *by_cgroup =
		recorder_start("cgroup.ptally", ARGS("--cgroup", shell.cgroup.path));

	job_await_ready(by_pid);
	const int64_t attached_ns = cgroup_cpu_ns(&shell.cgroup);

	assert_eventually(cgroup_cpu_ns(&shell.cgroup) > attached_ns + 200 * NS_PER_MS,
			  "the storm has stopped");
	file_write(text_format("%s/cgroup.kill", shell.cgroup.directory), 0644, "1");
	assert_eventually(cgroup_process_count(&shell.cgroup) == 0, "the storm goes on");
	recorder_finish(by_cgroup);
	job_finish(by_pid);
	for (const char *const *file = ARGS("pid.ptally", "cgroup.ptally"); *file; file++) {
		const struct capture capture = recording_read(*file);
		json_t *tree =
			document_from(ARGS("ptally", "tree", *file, "--root", shell.pid_text));

		ck_assert_int_gt(int_at(capture.report, "processes"), 3);
		ck_assert_uint_eq(size_at(tree, "members"), json_array_size(capture.rows));
		assert_json(capture.report, "still_running", "[]");
		assert_json(capture.report, "capture.kernel_threads", "0");
		assert_json(capture.report, "capture.kernel_processes", "0");
	}
}
END_TEST

TEST_SUITE(scopes, older_processes_keep_their_identity_and_not_their_past,
	   a_mover_is_charged_for_its_time_inside, run_includes_a_daemon,
	   all_is_what_the_pid_namespace_sees, attaching_in_a_storm_duplicates_and_leaks_nothing);
