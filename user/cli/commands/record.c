/* `ptally record` writes the events of processes that are already running to a recording. */
#include "base/clock.h"
#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/live.h"
#include "recording/writer.h"

#define STATUS_PERIOD_NS (500 * NS_PER_MS)

struct record_options {
	const char *output;
	uint64_t duration_ns;
	struct scope_options scope;
	struct tuning_options tuning;
};

/*
 * The state of a recording in progress. It has no table of processes, so its memory does not grow
 * with their number.
 */
struct recorder {
	const struct scope *scope;
	struct recording_writer *writer;
	struct model
		*loss_model; /* It gets only the events that describe the capture and its loss. */
	int write_error;
	bool is_ready;
	bool is_over;
	bool shows_status;
	uint64_t shown_ns; /* When the status line was last drawn, or 0. */
	uint64_t started_ns;
	uint64_t execs;
	uint64_t exits;
	uint32_t living_threads;
};

static int record_event(void *context, const struct event *event)
{
	struct recorder *recorder = context;

	recorder->execs += event->kind == EVENT_IMAGE && !(event->image.flags & IMAGE_PREEXISTING);
	recorder->exits += event->kind == EVENT_EXIT ||
			   (event->kind == EVENT_UNREPORTED && event->unreported.exit_info.end_ns);
	if (event->kind == EVENT_SWEEP)
		recorder->living_threads = event->sweep.living_threads;
	recorder->is_over |= ends_scope(recorder->scope, event);
	recorder->write_error = recording_writer_add(recorder->writer, event);
	if (recorder->write_error < 0)
		return recorder->write_error;
	return note_loss(recorder->loss_model, event);
}

static void describe_progress(const struct recorder *recorder, struct buffer *text)
{
	const struct loss *loss = &recorder->loss_model->loss;

	buffer_printf(text, "%s: %s threads alive, %s execs, %s exits, %s written",
		      format_duration(clock_ns(CLOCK_BOOTTIME) - recorder->started_ns).text,
		      format_count(recorder->living_threads).text,
		      format_count(recorder->execs + loss->lost.execs).text,
		      format_count(recorder->exits + loss->lost.processes).text,
		      format_size(recording_writer_size_bytes(recorder->writer)).text);
	if (loss->drops[DROP_RING_FULL])
		buffer_printf(text, ", %s events lost",
			      format_count(loss->drops[DROP_RING_FULL]).text);
}

/* Redraws the status line and lets the writer flush, when no events are waiting. */
static int record_idle(void *context)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	struct recorder *recorder = context;
	const uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);

	/* Draw only in the foreground, or the line would overwrite the shell's prompt. */
	if (recorder->is_ready && recorder->shows_status &&
	    now_ns - recorder->shown_ns >= STATUS_PERIOD_NS &&
	    tcgetpgrp(STDERR_FILENO) == getpgrp()) {
		const struct output output = output_for(stderr);

		recorder->shown_ns = now_ns;
		describe_progress(recorder, &text);
		(void)fputs("\r\033[K", stderr);
		output_fitted(&output, buffer_bytes(&text), output.columns - 1, STYLE_PLAIN);
	}
	return recorder->write_error = recording_writer_idle(recorder->writer);
}

/*
 * Captures until something stops it. An older file is replaced only once the capture has started.
 */
static int record_scope(struct recorder *recorder, const struct capture_options *options,
			struct output_file *file, uint64_t duration_ns, struct failure *failure)
{
	CLEANUP(capture_freep) struct capture *capture = NULL;
	CLEANUP_CLOSE int stop_fd = open_stop_event(file->fd);
	CLEANUP(buffer_done) struct buffer progress = { 0 };
	const struct event_sink sink = { record_event, record_idle, recorder };
	int result = stop_fd < 0 ? stop_fd : capture_open(options, &capture, failure);

	if (result == 0)
		result = capture_start(capture, sink, failure);
	if (result == 0)
		result = recorder->write_error = recording_writer_flush(recorder->writer);
	if (result == 0)
		result = output_file_commit(file, failure);
	if (result < 0)
		return result;
	log_message("ready: recording to %s until %s", file->path,
		    duration_ns ? "the time is up, or Ctrl-C" : "Ctrl-C");
	recorder->is_ready = true;
	recorder->started_ns = clock_ns(CLOCK_BOOTTIME);
	result = live_loop_run(
		&(struct live_loop){ capture, stop_fd, -1, duration_ns, &recorder->is_over },
		failure);
	if (recorder->shown_ns)
		(void)fputs("\r\033[K", stderr);
	if (result < 0)
		return result;
	describe_progress(recorder, &progress);
	log_message("recorded %s", buffer_string(&progress));
	warn_of_loss(recorder->loss_model, NULL);
	return 0;
}

static int record_to(const struct record_options *options, const struct capture_options *capture,
		     struct failure *failure)
{
	CLEANUP(output_file_done) struct output_file file = OUTPUT_FILE_NONE;
	int result = output_file_open(&file, options->output, failure);

	if (result < 0)
		return result;
	result = output_file_check_binary(&file, failure);
	if (result < 0)
		return result;
	CLEANUP(recording_writer_freep)
	struct recording_writer *writer = recording_writer_new(file.fd, WRITER_FILE);
	CLEANUP(model_freep) struct model *loss_model = model_new(&(struct model_options){ 0 });
	struct recorder recorder = {
		.scope = &capture->scope,
		.writer = writer,
		.loss_model = loss_model,
		.shows_status = isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0,
	};

	if (!writer || !loss_model)
		return -ENOMEM;
	result = record_scope(&recorder, capture, &file, options->duration_ns, failure);
	if (recorder.write_error)
		return fail(failure, result, "cannot write %s: %s; %s", file.path,
			    strerror(-result),
			    recorder.is_ready ? "what was written can still be read" :
						"choose another path");
	return result;
}

static int record_main(void *values, const struct operands *operands, struct failure *failure)
{
	const struct record_options *options = values;
	struct capture_options capture = { .has_footprint = true, .has_incidents = true };

	if (operands->count)
		return usage_error(&record_command,
				   "unexpected '%s'; 'ptally run' records a command",
				   operands->items[0]);
	if (!scope_is_given(&options->scope))
		return usage_error(&record_command,
				   "say what to record: --all, --pid, --cgroup or --container");
	if (!options->output)
		return usage_error(&record_command, "say where to record: -o FILE");
	int result = apply_tuning(&record_command, &options->tuning, &capture);

	if (result == 0)
		result = apply_scope(&record_command, &options->scope, &capture.scope, failure);
	return result != 0 ? result : record_to(options, &capture, failure);
}

static const struct option_spec specs[] = {
	{ "output", 'o', OPTION_PATH, offsetof(struct record_options, output), "FILE",
	  .help = "the recording to write, or - for a pipe" },
	{ "duration", 0, OPTION_DURATION, offsetof(struct record_options, duration_ns), "TIME",
	  .help = "stop after this long" },
	{ 0 },
};

const struct command record_command = {
	.name = "record",
	.summary = "record a host, a service or a container that is running",
	.operands = "SCOPE -o FILE",
	.description =
		"Records until Ctrl-C, SIGTERM or --duration; with only --pid, also until the last "
		"of those processes ends. Processes that were already running are charged only "
		"for what they use meanwhile. Needs root, or CAP_BPF and CAP_PERFMON.",
	.examples =
		(const char *const[]){
			"sudo ptally record --all --duration 30s -o host.ptally",
			"sudo ptally record --cgroup /system.slice/cron.service -o cron.ptally",
			NULL },
	.groups = { { scope_specs, offsetof(struct record_options, scope) },
		    { specs },
		    { tuning_specs, offsetof(struct record_options, tuning) } },
	.defaults =
		&(const struct record_options){ .tuning = TUNING_WITH_INTERVAL(HOST_INTERVAL_NS) },
	.values_bytes = sizeof(struct record_options),
	.main = record_main,
};
