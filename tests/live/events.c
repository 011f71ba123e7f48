/* `events`, live and from a recording, and `doctor`. */
#include <signal.h>

#include "support/live.h"
#include "support/recording.h"

static json_t *parse_lines(const char *text)
{
	json_t *lines = json_array();

	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		json_array_append(lines, document_parse(strndup(text, (size_t)(end - text))));
	return lines;
}

/* "event:name" for each line that passes the filter. */
static char *filtered(const char *const *filter)
{
	json_t *lines = parse_lines(output_of(
		args_join(ARGS("ptally", "events", RECORDING, "--format", "jsonl"), filter)));
	char *text = "";
	json_t *line;
	size_t at;

	json_array_foreach(lines, at, line)
		text = text_format("%s%s:%s ", text, string_at(line, "event"),
				   string_at(line, "name"));
	return text;
}

START_TEST(lines_come_while_the_capture_goes_on)
{
	struct shell shell = shell_start("subject");
	struct job *events = job_start(ARGS("ptally", "events", "--pid", shell.pid_text,
					    "--interval", "1h", "--format", "jsonl"),
				       NULL);

	job_await_ready(events);
	/* Nobody reaps this one, so the kernel never frees it. */
	job_send(shell.job, "burn 30 3 & exec linger\n");
	job_await(events, &events->out, "\"exit\"");
	recorder_finish(events);
	json_t *lines = parse_lines(events->out.text);
	json_t *exit = json_array_get(lines, 3);

	ck_assert_uint_eq(json_array_size(lines), 4);
	assert_json(lines, "0.event", "\"fork\"");
	ck_assert_str_eq(string_at(lines, "0.id"), string_at(exit, "id"));
	ck_assert_int_eq(strtol(string_at(exit, "parent"), NULL, 10), shell.pid);
	assert_json(exit, "argv", "[\"burn\", \"30\", \"3\"]");
	assert_json(exit, "exit_code", "3");
	ck_assert_int_ge(int_at(exit, "cpu_ns"), 30 * NS_PER_MS);
	ck_assert_int_eq(int_at(exit, "time_ns"), int_at(exit, "end_ns"));
}
END_TEST

START_TEST(filters)
{
	capture_run(ARGS(RUN, "--", "sh", "-c", "noop; burn 400 2; exit 0"));
	ck_assert_str_eq(filtered(ARGS("--failed")), "exit:burn ");
	ck_assert_str_eq(filtered(ARGS("--min-cpu", "400ms")), "exit:burn ");
	ck_assert_str_eq(filtered(ARGS("--min-cpu", "400ms", "--since", "300ms")), "exit:burn ");
	ck_assert_str_eq(filtered(ARGS("--min-duration", "1h")), "");
	ck_assert_str_eq(filtered(ARGS("--min-duration", "390ms", "--program", "sh")), "exit:sh ");
	ck_assert_str_eq(filtered(ARGS("--program", "noop", "--user", "0")),
			 "exec:noop exit:noop ");
	ck_assert_str_eq(filtered(ARGS("--user", "4242")), "");
	assert_matches(output_of(ARGS("ptally", "events", RECORDING)),
		       "exit .* exit 2 .* burn 400 2$");
}
END_TEST

START_TEST(a_command_keeps_its_status)
{
	const struct job *job = job_run(ARGS("ptally", "events", "--", "burn", "1", "5"), NULL);

	assert_status(job, 5);
	assert_matches(job->out.text, "exec .* burn 1 5\n.* exit .* exit 5 ");
}
END_TEST

START_TEST(a_closed_pipe_ends_it_quietly)
{
	const struct shell shell = shell_start("idle");
	const struct job *job = job_run(
		ARGS("sh", "-c",
		     text_format("{ ptally events --pid %d; echo status $? >&2; } | head -n 1",
				 shell.pid)),
		NULL);

	assert_matches(job->out.text, "^TIME +EVENT");
	ck_assert_str_eq(
		job_run(ARGS("sh", "-c",
			     "{ ptally events -- storm exec 20; echo status $? >&2; } | :"),
			NULL)
			->err.text,
		"status 0\n");
	assert_matches(job->err.text, "\\`ptally: ready[^\n]*\nstatus 0\n\\'");
}
END_TEST

START_TEST(record_shows_its_status_and_stops_at_ctrl_c)
{
	struct shell shell = shell_start("subject");
	struct job *job =
		job_start(ARGS("ptally", "record", "--pid", shell.pid_text, "-o", RECORDING),
			  &(struct job_options){ .terminal_columns = 80 });

	job_await(job, &job->out, "ptally: ready");
	shell_run(&shell, "noop");
	job_await(job, &job->out, "1 execs, 1 exits");
	job_send(job, "\x03");
	job_finish(job);
	assert_status(job, 0);
	assert_json(recording_read(RECORDING).report, "capture.complete", "true");
	job = job_run(
		ARGS("sh", "-c",
		     text_format(
			     "ptally record --pid %d --duration 50ms -o - | ptally report - --format json",
			     shell.pid)),
		NULL);
	ck_assert_int_ge(int_at(document_parse(job->out.text), "wall_ns"), 50 * NS_PER_MS);
}
END_TEST

START_TEST(doctor_passes_or_gives_a_remedy)
{
	json_t *diagnosis = document_from(ARGS("ptally", "doctor"));

	/* A verifier that refused the faster programs would otherwise go unnoticed. */
	assert_json(diagnosis, "checks.5.status", "\"ok\"");
	assert_json(diagnosis, "ok", "true");
	assert_matches(string_at(diagnosis, "checks.7.detail"), "^11 of 11 processes");
	user_create(NULL);
	const struct job *job =
		job_run(ARGS("ptally", "doctor"), &(struct job_options){ .prepare = user_become });

	assert_status(job, 1);
	assert_matches(job->out.text, "^failed +privileges .*\n +remedy: .*sudo");
	assert_matches(job->out.text, "^skipped +workload");
}
END_TEST

START_TEST(ctrl_c_stops_the_loop_around_run)
{
	struct job *job =
		job_start(ARGS("report-death", "ptally", "run", "--", "storm", "endless", "1"),
			  &(struct job_options){ .terminal_columns = 80 });

	job_await(job, &job->out, "looping");
	job_send(job, "\x03");
	job_await(job, &job->out, "parallelism");
	job_await(job, &job->out, "died of signal 2");
}
END_TEST

TEST_SUITE(events, lines_come_while_the_capture_goes_on, doctor_passes_or_gives_a_remedy);
HOST_SUITE(events_cli, ctrl_c_stops_the_loop_around_run, filters, a_command_keeps_its_status,
	   a_closed_pipe_ends_it_quietly, record_shows_its_status_and_stops_at_ctrl_c);
