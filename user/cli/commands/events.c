/* `ptally events` prints forks, execs and exits, from a live scope, a command or a recording. */
#include <pwd.h>
#include <signal.h>

#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/event_stream.h"
#include "cli/input.h"
#include "cli/live.h"
#include "cli/wrap.h"

struct events_options {
	int32_t format;
	uint64_t duration_ns;
	struct event_filter filter;
	struct scope_options scope;
	struct tuning_options tuning;
	struct input_options input;
};

/* Warns of loss after a success. A reader that has left, as `head` does, is no failure either. */
static int finish_stream(struct event_stream *stream, int result)
{
	if (result == 0)
		result = event_stream_finish(stream);
	if (result == 0)
		warn_of_loss(stream->model, NULL);
	if (result != -EPIPE)
		return result;
	clearerr(stdout);
	return 0;
}

static int stream_scope(struct event_stream *stream, const struct capture_options *options,
			uint64_t duration_ns, struct failure *failure)
{
	CLEANUP(capture_freep) struct capture *capture = NULL;
	CLEANUP_CLOSE int stop_fd = open_stop_event(STDOUT_FILENO);
	int result = stop_fd < 0 ? stop_fd : capture_open(options, &capture, failure);

	stream->scope = &options->scope;
	if (result == 0)
		result = capture_start(capture, event_stream_sink(stream), failure);
	if (result < 0)
		return result;
	if (!isatty(STDOUT_FILENO))
		log_message("ready: watching %s", stream->model->capture.scope->data);
	return live_loop_run(&(struct live_loop){ capture, stop_fd, STDOUT_FILENO, duration_ns,
						  &stream->is_over },
			     failure);
}

static void on_capture_failure(void *context, int error, struct failure *failure)
{
	(void)context;
	if (error != -EPIPE)
		report_failure(failure, error);
}

/* Runs a command and prints its events. Returns the exit status, having printed any failure. */
static int stream_command(struct event_stream *stream, const struct capture_options *options,
			  uint64_t duration_ns, char *const *argv, struct failure *failure)
{
	CLEANUP(job_done) struct job job;
	struct wrap wrap = { .job = &job,
			     .argv = argv,
			     .sink = event_stream_sink(stream),
			     .keeps_stdout = true,
			     .duration_ns = duration_ns,
			     .on_failure = on_capture_failure };
	const struct output_file lines = { .fd = STDOUT_FILENO };
	int result = job_prepare(&job, NULL, failure);

	/* The command's output would make the JSON invalid, so it moves, as with `run --json -`. */
	job.sends_stdout_to_stderr = stream->is_json && output_file_collides(&lines, STDOUT_FILENO);
	if (result == 0)
		result = wrap_run(&wrap, options, failure);
	const bool has_failed =
		finish_stream(stream, result) < 0 || finish_command(0, failure) != 0;

	return job_exit_status(&job, has_failed);
}

static int check_users(const struct text_list *users)
{
	for (size_t at = 0; at < users->count; at++) {
		uint64_t uid;

		if (parse_count(users->items[at], &uid) < 0 && !getpwnam(users->items[at]))
			return usage_error(&events_command, "no user '%s'; give a name or a uid",
					   users->items[at]);
	}
	return 0;
}

/* Checks that exactly one source was given, and fills in `capture` if it is a live one. */
static int check_source(struct events_options *options, const struct operands *operands,
			struct capture_options *capture, struct failure *failure)
{
	const bool has_command = operands->before_dashes < operands->count;
	const size_t files = MIN(operands->before_dashes, operands->count);

	if (files)
		move_containers_to_filter(&options->scope, &options->input);
	if ((size_t)has_command + files + scope_is_given(&options->scope) != 1)
		return usage_error(
			&events_command,
			"give one source: a scope such as --all, a recording, or -- COMMAND");
	if (files)
		return check_input_options(&events_command, &options->input) ?:
			       apply_redaction(&events_command, options->tuning.redact,
					       &options->input.redactor);
	if (options->input.since.kind != INSTANT_NONE || options->input.until.kind != INSTANT_NONE)
		return usage_error(&events_command,
				   "--since and --until need a recording; use --duration");
	if (check_users(&options->filter.users) != 0 ||
	    apply_tuning(&events_command, &options->tuning, capture) != 0)
		return EXIT_USAGE;
	return apply_scope(&events_command, &options->scope, &capture->scope, failure);
}

static int events_main(void *values, const struct operands *operands, struct failure *failure)
{
	struct events_options *options = values;
	struct capture_options capture = { .is_prompt = true, .omits_waits = true };
	CLEANUP(event_stream_done)
	struct event_stream stream = { .filter = &options->filter,
				       .output = output_for(stdout),
				       .is_json = options->format };
	const bool has_command = operands->before_dashes < operands->count;
	int result = check_source(options, operands, &capture, failure);

	if (result == 0 && operands->count && !has_command)
		result = input_resolve_window(operands->items[0], &options->input, failure);
	stream.is_recorded = operands->count && !has_command;
	if (result == 0)
		result = event_stream_open(&stream, &options->input);
	if (result != 0)
		return result;
	if (has_command)
		return stream_command(&stream, &capture, options->duration_ns, operands->items,
				      failure);
	if (operands->count) {
		(void)signal(SIGPIPE, SIG_IGN);
		stream.duration_ns = options->duration_ns;
		options->input.wants_final_names = true;
		result = input_read(operands->items[0], &options->input, event_stream_sink(&stream),
				    failure);
	} else {
		result = stream_scope(&stream, &capture, options->duration_ns, failure);
	}
	return finish_stream(&stream, result);
}

static const struct option_spec specs[] = {
	{ "duration", 0, OPTION_DURATION, offsetof(struct events_options, duration_ns), "TIME",
	  .help = "stop after this long" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct events_options, format), "FORMAT",
	  .help = "how to print them", .choices = (const char *const[]){ "table", "jsonl", NULL } },
	{ "program", 0, OPTION_TEXTS, offsetof(struct events_options, filter.programs), "NAME",
	  .help = "only processes that have this name at the time; repeats" },
	{ "user", 0, OPTION_TEXTS, offsetof(struct events_options, filter.users), "USER",
	  .help = "only this user's, by name or uid; repeats" },
	{ "failed", 0, OPTION_FLAG, offsetof(struct events_options, filter.only_failed),
	  .help = "only exits by a signal, or with a status other than 0" },
	{ "min-cpu", 0, OPTION_DURATION, offsetof(struct events_options, filter.min_cpu_ns), "TIME",
	  .help = "only exits after at least this much CPU", .allows_zero = true },
	{ "min-duration", 0, OPTION_DURATION,
	  offsetof(struct events_options, filter.min_duration_ns), "TIME",
	  .help = "only exits after a life at least this long", .allows_zero = true },
	{ 0 },
};

const struct command events_command = {
	.name = "events",
	.summary = "stream forks, execs and exits as they happen",
	.operands = "(SCOPE | FILE | -- COMMAND...)",
	.description =
		"Prints a line for each fork, exec, exit and mark, within 100 ms, and one whenever "
		"events were lost. An exit shows once its CPU is final, so it can follow lines "
		"with later times. With a command, the exit status is as for 'ptally run', and "
		"with --format jsonl the command's output goes to standard error.",
	.examples =
		(const char *const[]){ "sudo ptally events --all --failed",
				       "ptally events --format jsonl --program cc1 build.ptally",
				       NULL },
	.groups = { { scope_specs, offsetof(struct events_options, scope) },
		    { specs },
		    { tuning_specs, offsetof(struct events_options, tuning) },
		    { input_specs, offsetof(struct events_options, input) } },
	.defaults =
		&(const struct events_options){ .tuning = TUNING_WITH_INTERVAL(HOST_INTERVAL_NS) },
	.values_bytes = sizeof(struct events_options),
	.main = events_main,
};
