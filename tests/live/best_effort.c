/* `run --best-effort` runs the command whatever becomes of the capture. */
#include "support/live.h"

static const struct job_options as_user = { .prepare = user_become };

START_TEST(without_privileges_it_reports_what_wait4_knows)
{
	user_create(NULL);
	const struct job *job = job_run(ARGS(RUN, "--best-effort", "--json", "report.json", "--",
					     "sh", "-c", "burn 100; peak 32; echo ran; exit 7"),
					&as_user);
	json_t *report = document_parse(file_read("report.json"));

	assert_status(job, 7);
	ck_assert_str_eq(job->out.text, "ran\n");
	ck_assert_uint_eq(text_count(job->err.text, "ptally: "), 1);
	assert_matches(job->err.text, "^source +wait4");
	assert_json(report, "capture.source", "\"wait4\"");
	assert_json(report, "exit_code", "7");
	assert_json(report, "totals.cpu_ns.partial", "true");
	assert_json(report, "memory.footprint", "null");
	assert_json(report, "findings", "[]");
	assert_between(int_at(report, "totals.cpu_ns.value"), 100 * NS_PER_MS,
		       int_at(report, "wall_ns") + 10 * NS_PER_MS);
	assert_between(int_at(report, "memory.peak_process_bytes"), 31 * MIB, 40 * MIB);
	job = job_run(ARGS("ptally", "summary", RECORDING), NULL);
	assert_status(job, 0);
	assert_contains(job->err.text, "wait4");
	assert_status(job_run(ARGS("ptally", "run", "--best-effort", "--", "no-such"), &as_user),
		      127);
}
END_TEST

START_TEST(a_gate_does_not_compare_wait4_with_a_capture)
{
	user_create(NULL);
	job_run(ARGS("ptally", "run", "--best-effort", "-o", "wait4.ptally", "--", "noop"),
		&as_user);
	assert_json(capture_run(ARGS(RUN, "--best-effort", "--", "noop")).report, "capture.source",
		    "\"bpf\"");
	const struct job *job = job_run(
		ARGS("ptally", "diff", "--fail-above", "5", RECORDING, "wait4.ptally"), NULL);

	assert_status(job, 4);
	assert_contains(job->err.text, "the new recording is from wait4");
	job = job_run(ARGS("ptally", "graph", "wait4.ptally"), NULL);
	assert_status(job, 1);
	assert_contains(job->err.text, "only what wait4 reported");
}
END_TEST

START_TEST(an_output_that_fails_does_not_stop_the_command)
{
	const struct job *job = job_run(ARGS("ptally", "run", "--best-effort", "-o", "missing/x",
					     "--json", "report.json", "--", "echo", "ran"),
					NULL);

	assert_status(job, 0);
	ck_assert_str_eq(job->out.text, "ran\n");
	ck_assert_uint_eq(text_count(job->err.text, "ptally: "), 1);
	assert_json(document_parse(file_read("report.json")), "exit_code", "0");
	job = job_run(
		ARGS("ptally", "run", "--best-effort", "-o", "/dev/full", "--", "echo", "ran"),
		NULL);
	assert_status(job, 0);
	ck_assert_str_eq(job->out.text, "ran\n");
}
END_TEST

START_TEST(it_never_runs_as_the_wrong_user)
{
	const struct job *job = job_run(
		ARGS("ptally", "run", "--best-effort", "--user", "no-such", "--", "echo", "ran"),
		NULL);

	assert_status(job, 125);
	ck_assert_str_eq(job->out.text, "");
}
END_TEST

HOST_SUITE(best_effort, without_privileges_it_reports_what_wait4_knows,
	   a_gate_does_not_compare_wait4_with_a_capture,
	   an_output_that_fails_does_not_stop_the_command, it_never_runs_as_the_wrong_user);
