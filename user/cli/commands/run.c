/* `ptally run` runs a command under a capture, and then reports what it cost. */
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/commands/report.h"
#include "cli/input.h"
#include "cli/live.h"
#include "cli/wrap.h"
#include "recording/reader.h"
#include "recording/writer.h"

struct run_options {
	const char *output;
	const char *json;
	const char *user;
	bool is_quiet;
	bool is_best_effort;
	bool waits_for_orphans;
	struct text_list included;
	struct tuning_options tuning;
};

/*
 * The state of one run. The report is built by reading the recording back after the command has
 * ended. If the recording is not a regular file, the events also go to a temporary file, the spool,
 * which is read instead.
 */
struct run {
	const struct run_options *options;
	struct job job;
	struct wrap wrap;
	struct output_file recording;
	struct output_file json;
	int spool_fd;
	struct recording_writer *to_recording;
	struct recording_writer *to_spool;
	struct model *loss_model; /* It holds only what was lost, which even a quiet run tells. */
	const char *unwritable_name; /* The output that a write failed on, or NULL. */
};

static void close_outputs(struct run *run)
{
	recording_writer_free(MOVE_POINTER(run->to_recording));
	recording_writer_free(MOVE_POINTER(run->to_spool));
	output_file_done(&run->recording);
	output_file_done(&run->json);
	run->recording = run->json = OUTPUT_FILE_NONE;
	run->job.sends_stdout_to_stderr = false;
	closep(&run->spool_fd);
}

static void run_done(struct run *run)
{
	job_done(&run->job);
	close_outputs(run);
	model_free(run->loss_model);
}

/* Writes an event to the recording and the spool. With NULL, it lets them flush if that is due. */
static int write_event(void *context, const struct event *event)
{
	struct run *run = context;
	struct recording_writer *const writers[] = { run->to_recording, run->to_spool };

	for (size_t at = 0; at < ARRAY_SIZE(writers); at++) {
		const int result = !writers[at] ? 0 :
				   event	? recording_writer_add(writers[at], event) :
						  recording_writer_idle(writers[at]);

		if (result < 0) {
			run->unwritable_name = at ? "the temporary recording" : run->recording.path;
			return result;
		}
	}
	return event ? note_loss(run->loss_model, event) : 0;
}

static int write_if_due(void *run)
{
	return write_event(run, NULL);
}

/*
 * Gives the recording its name, now that the command has started. A quick command may already have
 * removed the directory, which is no error here because restore_recording() handles it later.
 */
static int commit_recording(void *context, struct failure *failure)
{
	struct failure cause = { "" };
	const int result = output_file_commit(&((struct run *)context)->recording, &cause);

	return result == 0 || result == -ENOENT ? 0 : fail(failure, result, "%s", cause.text);
}

static void on_capture_failure(void *context, int error, struct failure *failure)
{
	const struct run *run = context;

	if (run->unwritable_name)
		(void)fail(failure, error,
			   "cannot write %s: %s; make room, or use -o to record elsewhere",
			   run->unwritable_name, strerror(-error));
	log_message("%s%s", failure_text(failure, error),
		    run->wrap.has_started ? " (capture has stopped; the command is not affected)" :
					    "");
}

/* Opens an output unless `path` is NULL. With --user, the file is given to that user. */
static int open_output(struct run *run, struct output_file *file, const char *path,
		       struct failure *failure)
{
	const struct job_user *user = &run->job.user;
	const int result = path ? output_file_open(file, path, failure) : 0;

	if (result == 0 && file->is_regular && user->name &&
	    fchown(file->fd, user->uid, user->gid) < 0)
		log_warning("%s stays root's: %s", path, strerror(errno));
	return result;
}

/*
 * Refuses an output file that is also the command's standard output or error. The output replaces
 * that file with a new one, so what the command wrote to the old one would be lost.
 */
static int check_not_replacing_streams(const struct output_file *file, struct failure *failure)
{
	for (int fd = STDOUT_FILENO; file->is_regular && fd <= STDERR_FILENO; fd++)
		if (output_file_collides(file, fd))
			return fail(failure, -EINVAL,
				    "%s is also the command's standard %s, which would be lost; "
				    "give each its own file",
				    file->path, fd == STDOUT_FILENO ? "output" : "error");
	return 0;
}

/*
 * Makes sure that the command's output does not mix with the recording or the JSON report, and that
 * no output replaces another.
 */
static int keep_outputs_apart(struct run *run, struct failure *failure)
{
	int result = check_not_replacing_streams(&run->json, failure);

	run->job.sends_stdout_to_stderr = output_file_collides(&run->recording, STDOUT_FILENO) ||
					  output_file_collides(&run->json, STDOUT_FILENO);
	if (result < 0 || !run->options->output)
		return result;
	result = check_not_replacing_streams(&run->recording, failure);
	if (result < 0)
		return result;
	if (output_files_collide(&run->recording, &run->json))
		return fail(failure, -EINVAL, "-o and --json need different files");
	return output_file_check_binary(&run->recording, failure);
}

static int open_outputs(struct run *run, struct failure *failure)
{
	const struct run_options *options = run->options;
	int result = open_output(run, &run->recording, options->output, failure);

	if (result == 0)
		result = open_output(run, &run->json, options->json, failure);
	if (result == 0)
		result = keep_outputs_apart(run, failure);
	if (result < 0)
		return result;
	if (options->output) {
		run->to_recording = recording_writer_new(run->recording.fd, WRITER_PLAIN);
		if (!run->to_recording)
			return -ENOMEM;
	}
	if (run->recording.is_regular)
		return 0;
	run->spool_fd = open_spool(failure);
	if (run->spool_fd < 0)
		return run->spool_fd;
	run->to_spool = recording_writer_new(run->spool_fd, WRITER_PLAIN);
	return run->to_spool ? 0 : -ENOMEM;
}

/*
 * For --best-effort, after open_outputs() has failed. Takes outputs out of the options until the
 * others can be opened. If not even a spool can be, there is no report.
 */
static void open_fewer_outputs(struct run *run, struct run_options *options)
{
	const char *const choices[][2] = { { options->output, NULL },
					   { NULL, options->json },
					   { NULL, NULL } };

	for (size_t at = 0; at < ARRAY_SIZE(choices); at++) {
		close_outputs(run);
		options->output = choices[at][0];
		options->json = choices[at][1];
		if (open_outputs(run, &(struct failure){ "" }) == 0)
			return;
	}
	close_outputs(run);
	options->is_quiet = true;
}

/*
 * Opens an output file again by its path, because a command such as `make clean all` can remove its
 * directory and create it again.
 */
static int reopen_output(struct run *run, struct output_file *file, struct failure *failure)
{
	if (!file->is_regular)
		return 0;
	output_file_done(file);
	return open_output(run, file, file->path, failure);
}

/* If the command removed the recording, writes it again from the descriptor that is still open. */
static int restore_recording(struct run *run, struct failure *failure)
{
	struct output_file *file = &run->recording;
	struct stat status;

	if (!file->is_regular || fstat(file->fd, &status) < 0 || status.st_nlink)
		return 0;
	CLEANUP_CLOSE int removed_fd = move_fd(&file->fd);
	const int result = reopen_output(run, file, failure);

	for (off_t offset = 0; result == 0 && offset < status.st_size;)
		if (sendfile(file->fd, removed_fd, &offset, (size_t)(status.st_size - offset)) <= 0)
			return fail(failure, -EIO,
				    "the command removed %s, and it cannot be written again: %s",
				    file->path, strerror(errno));
	return result < 0 ? result : output_file_commit(file, failure);
}

static int write_json(FILE *stream, void *model)
{
	return print_report(model, FORMAT_JSON, false, stream);
}

/*
 * Prints the report on standard error. It is buffered for this, so that it does not mix with the
 * output of descendants that are still running.
 */
static int write_text(const struct model *model)
{
	static char buffer[16 * 1024];

	(void)setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
	(void)fputc('\n', stderr);
	const int result = print_report(model, FORMAT_TABLE, false, stderr);

	(void)fflush(stderr);
	return result;
}

/* Reads the recording back, and writes the text and JSON reports that were asked for. */
static int write_reports(struct run *run, struct failure *failure)
{
	const struct model_options wanted = report_model_options();
	CLEANUP(model_freep) struct model *model = model_new(&wanted);
	const int fd = run->spool_fd >= 0 ? run->spool_fd : run->recording.fd;
	struct reader_summary summary;

	if (!model)
		return -ENOMEM;
	if (lseek(fd, 0, SEEK_SET) < 0)
		return -errno;
	int result = recording_read(fd, model_sink(model), false, &summary, failure);

	if (result == 0)
		result = model_finish(model);
	if (result < 0)
		return fail(failure, result, "cannot read the recording back: %s",
			    failure_text(failure, result));
	if (!run->options->is_quiet)
		result = write_text(model);
	if (result < 0 || !run->options->json)
		return result;
	result = reopen_output(run, &run->json, failure);
	return result < 0 ? result : output_file_fill(&run->json, write_json, model, failure);
}

/* Runs the command and reports on it. Returns the exit status, having printed any failure. */
static int account_command(struct run_options *options, const struct capture_options *capture,
			   char *const *argv, struct failure *failure)
{
	CLEANUP(run_done)
	struct run run = { .options = options,
			   .recording = OUTPUT_FILE_NONE,
			   .json = OUTPUT_FILE_NONE,
			   .spool_fd = -1,
			   .loss_model = model_new(&(const struct model_options){ 0 }) };
	int result = job_prepare(&run.job, options->user, failure);

	if (result == 0 && !run.loss_model)
		result = -ENOMEM;
	const bool is_prepared = result == 0;

	if (is_prepared)
		result = open_outputs(&run, failure);
	if (result < 0 && is_prepared && options->is_best_effort) {
		log_warning("%s (running the command without it)", failure_text(failure, result));
		*failure = (struct failure){ "" };
		open_fewer_outputs(&run, options);
	} else if (result < 0) {
		report_failure(failure, result);
		return STATUS_OWN_FAILURE;
	}
	run.wrap = (struct wrap){ .job = &run.job,
				  .argv = argv,
				  .sink = { write_event, write_if_due, &run },
				  .waits_for_orphans = options->waits_for_orphans,
				  .is_best_effort = options->is_best_effort,
				  .on_running = commit_recording,
				  .on_failure = on_capture_failure };
	result = wrap_run(&run.wrap, capture, failure);
	job_done(&run.job);
	if (result == 0) {
		if (!options->is_quiet || options->json)
			result = write_reports(&run, failure);
		if (!run.wrap.is_uncaptured)
			warn_of_loss(run.loss_model, NULL);
		if (result == 0)
			result = restore_recording(&run, failure);
		if (result < 0)
			report_failure(failure, result);
	}
	return job_exit_status(&run.job,
			       result < 0 && !(options->is_best_effort && run.wrap.has_started));
}

static int run_main(void *values, const struct operands *operands, struct failure *failure)
{
	struct run_options *options = values;
	struct capture_options capture = { .has_footprint = true,
					   .slows_down = !options->tuning.interval_ns };

	if (capture.slows_down)
		options->tuning.interval_ns = BUILD_INTERVAL_NS;
	if (apply_tuning(&run_command, &options->tuning, &capture) != 0 ||
	    apply_pids(&run_command, &options->included, &capture.scope) != 0)
		return EXIT_USAGE;
	if (!operands->count)
		return usage_error(&run_command,
				   "give a command to run, as in 'ptally run -- make'");
	if (options->waits_for_orphans && options->included.count)
		return usage_error(&run_command,
				   "--wait-orphans would wait for the --include daemon "
				   "too; give only one of them");
	if (options->output && options->json && !strcmp(options->output, options->json))
		return usage_error(&run_command, "-o and --json need different files");
	return account_command(options, &capture, operands->items, failure);
}

static const struct option_spec specs[] = {
	{ "output", 'o', OPTION_PATH, offsetof(struct run_options, output), "FILE",
	  .help = "keep the recording; with -, the command's output goes to standard error" },
	{ "json", 0, OPTION_PATH, offsetof(struct run_options, json), "FILE",
	  .help = "also write the report as JSON; with -, the command's output goes to standard error" },
	{ "quiet", 'q', OPTION_FLAG, offsetof(struct run_options, is_quiet),
	  .help = "print no report, only warnings" },
	{ "best-effort", 0, OPTION_FLAG, offsetof(struct run_options, is_best_effort),
	  .help = "run the command even if it cannot be captured, and report what wait4 knows" },
	{ "wait-orphans", 0, OPTION_FLAG, offsetof(struct run_options, waits_for_orphans),
	  .help = "wait for every descendant, daemons too; Ctrl-C stops waiting" },
	{ "user", 0, OPTION_TEXT, offsetof(struct run_options, user), "USER",
	  .help = "as root: run the command as this user, who gets the files" },
	{ "include", 0, OPTION_TEXTS, offsetof(struct run_options, included), "PID",
	  .help = "also charge this running process, such as a build daemon; repeats" },
	{ 0 },
};

const struct command run_command = {
	.name = "run",
	.summary = "run a command and account for it and all that it starts",
	.operands = "-- COMMAND...",
	.description =
		"Runs the command as 'time' would, then prints on standard error what it and "
		"all its descendants cost. Without privileges it asks sudo for the capture "
		"alone; the command and the files stay yours.\n\n"
		"The exit status is the command's: 128+N for signal N, 127 if it was not found, "
		"126 if it could not be run, and 125 if ptally itself failed.",
	.examples =
		(const char *const[]){ "ptally run -- make -j4",
				       "ptally run -o build.ptally --states -- make -j4", NULL },
	.groups = { { specs }, { tuning_specs, offsetof(struct run_options, tuning) } },
	.stops_at_operand = true,
	.defaults = &(const struct run_options){ .tuning = TUNING_WITH_INTERVAL(0) },
	.values_bytes = sizeof(struct run_options),
	.main = run_main,
};
