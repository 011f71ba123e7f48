/* A recording or a JSON output shares its file with nothing, under whatever name it was given. */
#include "support/live.h"

#define COMMAND " -- sh -c 'echo the command ran'"

START_TEST(recording_on_standard_output_is_whole)
{
	const char *const scripts[] = {
		"ptally run -q -o -" COMMAND " >" RECORDING,
		"ptally run -q -o /proc/self/fd/1" COMMAND " >" RECORDING,
		"ptally run -q -o -" COMMAND " | cat >" RECORDING,
		"ptally run -q -o /proc/self/fd/3" COMMAND " 3>&1 | cat >" RECORDING,
	};

	for (size_t at = 0; at < COUNT_OF(scripts); at++) {
		struct job *job = job_run(ARGS("sh", "-c", scripts[at]), NULL);

		assert_status(job, 0);
		ck_assert_str_eq(job->err.text, "the command ran\n");
		ck_assert_uint_eq(json_array_size(capture_read(job).rows), 1);
		assert_succeeds(unlink(RECORDING));
	}
}
END_TEST

/* Runs a script whose command writes a line, and checks where that line went. */
static struct job *run_with_errors(const char *script, const char *expected_errors)
{
	struct job *job = job_run(ARGS("sh", "-c", script), NULL);

	assert_status(job, 0);
	ck_assert_str_eq(job->err.text, expected_errors);
	return job;
}

START_TEST(json_on_standard_output_is_whole)
{
	const char *const scripts[] = {
		"ptally run -q --json -" COMMAND,
		"ptally run -q --json -" COMMAND " >x; cat x",
		"ptally run -q --json /proc/self/fd/1" COMMAND " >x; cat x",
		"ptally run -q -o " RECORDING " --json /proc/self/fd/3" COMMAND " 3>&1",
		"ptally events --format jsonl --min-duration 1ns" COMMAND,
		"ptally events --format jsonl --min-duration 1ns" COMMAND " >x; cat x",
	};

	for (size_t at = 0; at < COUNT_OF(scripts); at++) {
		const char *text = run_with_errors(scripts[at], "the command ran\n")->out.text;
		json_t *document = json_loads(text, 0, NULL);

		ck_assert_msg(json_is_integer(json_object_get(document, "exit_code")),
			      "%s printed %s", scripts[at], text);
		json_decref(document);
	}
}
END_TEST

START_TEST(other_outputs_leave_the_command_alone)
{
	assert_matches(run_with_errors("ptally events" COMMAND, "")->out.text, "^the command ran$");
	ck_assert_str_eq(run_with_errors("ptally run -q --json x" COMMAND, "")->out.text,
			 "the command ran\n");
	run_with_errors("ptally run -q --json -" COMMAND " >/dev/null", "");
	run_with_errors("ptally events --format jsonl" COMMAND " >/dev/null", "");
	assert_contains(run_with_errors("ptally run -q --json -" COMMAND " 2>&1", "")->out.text,
			"the command ran\n{");
}
END_TEST

START_TEST(shared_files_are_refused)
{
	const struct {
		const char *script;
		const char *cause;
		int status;
	} cases[] = {
		{ "run -o x" COMMAND " >>x", "also the command's standard output", 125 },
		{ "run -o link" COMMAND " 2>>x", "also the command's standard error", 125 },
		{ "run --json x" COMMAND " >>x", "also the command's standard output", 125 },
		{ "run -o -" COMMAND " >>x 2>&1", "also standard error", 125 },
		{ "run -o /proc/self/fd/2" COMMAND, "also standard error", 125 },
		{ "run -o new --json ./new" COMMAND, "different files", 125 },
		{ "run -o - --json /proc/self/fd/1" COMMAND, "different files", 125 },
		{ "record --pid $$ --duration 1ms -o - >>x 2>&1", "also standard error", 1 },
	};

	assert_succeeds(symlink("x", "link"));
	for (size_t at = 0; at < COUNT_OF(cases); at++) {
		file_write("x", 0644, "precious\n");
		const struct job *job =
			job_run(ARGS("sh", "-c", text_format("ptally %s", cases[at].script)), NULL);
		const char *all =
			text_format("%s%s%s", file_read("x"), job->out.text, job->err.text);

		assert_status(job, cases[at].status);
		assert_contains(all, "precious\n");
		assert_contains(all, cases[at].cause);
		assert_lacks(all, "the command ran");
	}
	output_of(ARGS("sh", "-c", "ptally run -o /dev/null" COMMAND " >/dev/null 2>&1"));
}
END_TEST

HOST_SUITE(outputs, recording_on_standard_output_is_whole, json_on_standard_output_is_whole,
	   other_outputs_leave_the_command_alone, shared_files_are_refused);
