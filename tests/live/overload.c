/* A full ring costs rows and not totals; full maps make totals say that they are short. */
#include <signal.h>

#include "support/live.h"
#include "support/recording.h"

START_TEST(a_stopped_reader_loses_rows_and_no_cost)
{
	const int count = scaled(3000, 200);
	struct shell shell = shell_start("storm");
	const pid_t older = shell_start_sleeper(&shell, "linger", "0 3");
	struct job *recorder =
		recorder_start(RECORDING, ARGS("--pid", shell.pid_text, "--buffer-size", "64K"));

	recorder_pause(recorder);
	const int64_t before_ns = cgroup_cpu_ns(&shell.cgroup);

	shell_run(&shell,
		  text_format("storm exec %d; storm threads 20 1; kill %d; wait", count, older));
	share_one_cpu_with(shell.pid);
	/* Its parent comes and goes unrecorded. */
	const pid_t survivor = (pid_t)strtol(
		shell_run(&shell, "sh -c 'linger 0 0 >/dev/null & echo $!'"), NULL, 10);
	const char *name_path = text_format("/proc/%d/comm", survivor);

	assert_eventually(!strcmp(file_read(name_path), "linger\n"), "no survivor");
	await_off_cpu(survivor);
	/* The next batch of exits on that CPU finalizes that parent, while the ring is still full.
	 */
	shell_run(&shell, "storm exec 15");
	recorder_finish(recorder);
	const struct capture capture = recording_read(RECORDING);
	json_t *row = row_where(&capture, "pid", survivor);

	assert_cpu_is(&capture, cgroup_cpu_ns(&shell.cgroup) - before_ns);
	ck_assert_int_eq(int_at(capture.report, "processes"), 2 + 1 + count + 1 + 2 + 16);
	ck_assert_int_gt(int_at(capture.report, "loss.processes"), count / 3);
	ck_assert_int_gt(int_at(capture.report, "loss.events"),
			 int_at(capture.report, "loss.processes"));
	assert_contains(recorder->err.text, "--buffer-size");
	assert_child_of(row, row_where(&capture, "pid", shell.pid));
	assert_json(row, "inexact.parent", "\"nearest_recorded_ancestor\"");
	assert_json(row, "argv", "[\"linger\", \"0\", \"0\"]");
	/* Its exit did not fit either, and was held until it did. */
	assert_json(row_where(&capture, "pid", older), "signal", "15");
	ck_assert_uint_eq(size_at(capture.report, "still_running"), 2);
	assert_json(capture.report, "capture.kernel_threads", "2");
	assert_json(capture.report, "capture.kernel_processes", "2");
	assert_json(document_from(ARGS("ptally", "tree", RECORDING, "--root", shell.pid_text)),
		    "totals.cpu_ns.partial", "true");
}
END_TEST

START_TEST(full_maps_make_lower_bounds)
{
	struct shell shell = shell_start("crowd");
	struct job *recorder =
		recorder_start(RECORDING, ARGS("--pid", shell.pid_text, "--max-tasks", "4"));
	const pid_t crowd = shell_start_sleeper(&shell, "linger", "0 40");
	const char *status_path = text_format("/proc/%d/status", crowd);

	assert_eventually(strstr(file_read(status_path), "Threads:\t41"),
			  "the threads did not start");
	recorder_finish(recorder);
	const struct capture capture = recording_read(RECORDING);
	const struct job *report = job_run(ARGS("ptally", "report", RECORDING), NULL);

	assert_json(capture.report, "totals.cpu_ns.partial", "true");
	ck_assert_int_eq(int_at(capture.report, "loss.untracked_tasks"), 1 + 41 - 4);
	assert_json(row_where(&capture, "pid", crowd), "inexact.cpu_ns", "\"lower_bound\"");
	assert_matches(report->out.text, "^CPU +>=");
	assert_contains(report->err.text, "--max-tasks");
	assert_contains(recorder->err.text, "--max-tasks");
}
END_TEST

START_TEST(a_quiet_run_still_warns_of_loss)
{
	const struct job *run = job_run(ARGS("ptally", "run", "--quiet", "--max-tasks", "1", "--",
					     "sh", "-c", "noop; noop; exit 0"),
					NULL);

	assert_status(run, 0);
	assert_contains(run->err.text, "could not be tracked");
}
END_TEST

TEST_SUITE(overload, a_stopped_reader_loses_rows_and_no_cost, full_maps_make_lower_bounds,
	   a_quiet_run_still_warns_of_loss);
