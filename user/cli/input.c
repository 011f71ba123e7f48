#include "cli/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "analysis/marks.h"
#include "base/memory_limit.h"
#include "cli/input_relay.h"
#include "cli/span.h"
#include "recording/reader.h"
#include "recording/store_reader.h"
#include "view/loss.h"

const struct option_spec input_specs[] = {
	{ "since", 0, OPTION_INSTANT, offsetof(struct input_options, since), "TIME",
	  .help = "begin at 90s from the start, -5m from the end, 03:12, or a date and time" },
	{ "until", 0, OPTION_INSTANT, offsetof(struct input_options, until), "TIME",
	  .help = "end there; cost at either edge is interpolated, and marked ~" },
	{ "container", 0, OPTION_TEXTS, offsetof(struct input_options, places[PLACE_CONTAINER]),
	  "NAME_OR_ID", .help = "only what ran in this container; repeats, and takes wildcards" },
	{ "pod", 0, OPTION_TEXTS, offsetof(struct input_options, places[PLACE_POD]), "NAME",
	  .help = "only what ran in this pod, or in NAMESPACE/POD" },
	{ "namespace", 0, OPTION_TEXTS, offsetof(struct input_options, places[PLACE_NAMESPACE]),
	  "NAME", .help = "only what ran in this Kubernetes namespace" },
	{ "unit", 0, OPTION_TEXTS, offsetof(struct input_options, places[PLACE_UNIT]), "NAME",
	  .help = "only what ran in this systemd unit" },
	{ "keep-going", 'k', OPTION_FLAG, offsetof(struct input_options, keeps_going),
	  .help = "skip damaged parts of a recording, and say so" },
	{ 0 },
};

const char *const row_formats[] = { "table", "json", "csv", NULL };

struct selection input_selection(const struct input_options *options)
{
	struct selection selection;

	for (size_t kind = 0; kind < PLACE_COUNT; kind++) {
		selection.by[kind].patterns = options->places[kind].items;
		selection.by[kind].count = options->places[kind].count;
	}
	return selection;
}

static bool has_filters(const struct input_options *options)
{
	const struct selection selection = input_selection(options);

	return selection_is_given(&selection);
}

int check_input_options(const struct command *command, const struct input_options *options)
{
	const struct instant since = options->since;
	const struct instant until = options->until;

	/* Times of day, and instants of different kinds, can be compared only after reading. */
	if (since.kind == INSTANT_NONE || since.kind == INSTANT_TIME_OF_DAY ||
	    since.kind != until.kind)
		return 0;
	if (since.kind == INSTANT_BEFORE_END ? since.ns <= until.ns : since.ns >= until.ns)
		return usage_error(command, "--since must be earlier than --until");
	return 0;
}

int check_one_input(const struct command *command, const struct input_options *options,
		    const struct operands *operands)
{
	if (operands->count != 1)
		return usage_error(command, "give one recording, as made by 'ptally run -o FILE'");
	return check_input_options(command, options);
}

static const char *display_name(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "standard input";
}

static int open_input(const char *path, struct failure *failure)
{
	const bool is_stdin = !strcmp(path, "-");
	const int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) :
				  open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail(failure, -errno, "cannot read %s: %s%s", display_name(path),
			    strerror(errno),
			    errno == EACCES ?
				    "; recordings are private to their maker, who can chown it" :
				    "");
	if (!isatty(fd))
		return fd;
	(void)close(fd);
	return fail(failure, -ENOTTY, "%s is a terminal; name a recording, or pipe one in",
		    display_name(path));
}

static bool is_store(const char *path)
{
	struct stat status;

	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct store_query query_for(const char *path, const struct input_options *options)
{
	return (struct store_query){ path, options->since, options->until, options->keeps_going };
}

static bool is_pipe(const char *path)
{
	struct stat status;
	const int result =
		strcmp(path, "-") != 0 ? stat(path, &status) : fstat(STDIN_FILENO, &status);

	return result == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/*
 * Finds the time that a recording covers by reading all of it. A pipe can be read only once, so it
 * is copied to a temporary file on the way.
 */
static int find_recording_span(const char *path, struct input_options *options,
			       struct wall_span *ret_span, struct failure *failure)
{
	CLEANUP_CLOSE int fd = open_input(path, failure);
	CLEANUP_CLOSE int copy_fd = -1;

	if (fd < 0)
		return fd;
	if (is_pipe(path)) {
		CLEANUP_FCLOSE FILE *copy = tmpfile();

		copy_fd = copy ? fcntl(fileno(copy), F_DUPFD_CLOEXEC, 3) : -1;
		if (copy_fd < 0)
			return fail(failure, -errno,
				    "cannot keep a temporary copy of %s: %s; name a file instead",
				    display_name(path), strerror(errno));
	}
	const int result = span_of_recording(fd, copy_fd, options->keeps_going, ret_span, failure);

	if (result < 0)
		return fail(failure, result, "%s: %s", display_name(path),
			    failure_text(failure, result));
	options->has_copy = copy_fd >= 0;
	options->copy_fd = move_fd(&copy_fd);
	return 0;
}

/* If the user wrote only a time of day, says which date was chosen for it. */
static void log_chosen_date(const char *path, const char *option, struct instant written,
			    struct instant resolved)
{
	if (written.kind == INSTANT_TIME_OF_DAY)
		log_message("%s: taking %s as %s", display_name(path), option,
			    format_wall_time(resolved.ns).text);
}

/* Resolves instants such as "-5m" and "03:12" within the time that the input covers. */
static int resolve_in_span(const char *path, struct input_options *options, struct wall_span span,
			   struct failure *failure)
{
	const struct input_options written = *options;

	instant_resolve_window(&options->since, &options->until, span);
	options->focus = instant_resolve(options->focus, span);
	if (options->since.kind == INSTANT_WALL && options->until.kind == INSTANT_WALL &&
	    options->since.ns >= options->until.ns)
		return fail(
			failure, -ERANGE,
			"--since (%s) must be earlier than --until (%s); give dates if you mean other days",
			format_wall_time(options->since.ns).text,
			format_wall_time(options->until.ns).text);
	log_chosen_date(path, "--since", written.since, options->since);
	log_chosen_date(path, "--until", written.until, options->until);
	log_chosen_date(path, "--at", written.focus, options->focus);
	return 0;
}

static bool needs_span(const struct input_options *options)
{
	return instant_needs_span(options->since) || instant_needs_span(options->until) ||
	       instant_needs_span(options->focus);
}

/* Turns offsets from a store's start, such as "90s", into wall-clock times. */
static int resolve_store_offsets(const char *path, struct input_options *options,
				 struct failure *failure)
{
	struct store_query window = query_for(path, options);
	struct store_query focus = { .directory = path, .since = options->focus };
	const bool has_offset =
		window.since.kind == INSTANT_OFFSET || window.until.kind == INSTANT_OFFSET;
	int result = has_offset ? store_resolve_window(&window, failure) : 0;

	if (result == 0 && focus.since.kind == INSTANT_OFFSET)
		result = store_resolve_window(&focus, failure);
	options->since = window.since;
	options->until = window.until;
	options->focus = focus.since;
	return result;
}

/* Does the work of input_resolve_window(), and waits for the end of a pipe if it has to. */
static int resolve_instants(const char *path, struct input_options *options,
			    struct failure *failure)
{
	struct wall_span span = { 0 };
	int result = is_store(path) ? resolve_store_offsets(path, options, failure) : 0;

	/* Filters need two passes, and finding a pipe's span leaves a copy of it. */
	if (result < 0 || options->has_copy ||
	    !(needs_span(options) || (has_filters(options) && is_pipe(path))))
		return result;
	result = is_store(path) ? span_of_store(path, &span, failure) :
				  find_recording_span(path, options, &span, failure);
	if (result < 0)
		return result;
	return resolve_in_span(path, options, span, failure);
}

int input_resolve_window(const char *path, struct input_options *options, struct failure *failure)
{
	if (is_pipe(path) && options->since.kind != INSTANT_BEFORE_END &&
	    options->until.kind != INSTANT_BEFORE_END)
		return 0;
	return resolve_instants(path, options, failure);
}

int input_focus(const char *path, struct input_options *options, struct instant *instant,
		struct failure *failure)
{
	options->focus = *instant;
	const int result = resolve_instants(path, options, failure);

	*instant = options->focus;
	return result;
}

/*
 * A sink that passes events on to another. When a pipe is read as it arrives, the dates of --since
 * and --until are known only at its first event, and this logs them then.
 */
struct date_logger {
	const char *path;
	const struct input_options *options;
	struct event_sink sink;
	bool has_logged;
};

static int log_dates_at_start(void *context, const struct event *event)
{
	struct date_logger *logger = context;

	if (event->kind == EVENT_START && !logger->has_logged) {
		const struct wall_span start = { event->start.unix_ns, event->start.unix_ns };
		const struct instant since = logger->options->since;
		const struct instant until = logger->options->until;

		log_chosen_date(logger->path, "--since", since, instant_resolve(since, start));
		log_chosen_date(logger->path, "--until", until, instant_resolve(until, start));
		logger->has_logged = true;
	}
	return logger->sink.handle(logger->sink.context, event);
}

static int forward_idle(void *context)
{
	const struct date_logger *logger = context;

	return logger->sink.idle ? logger->sink.idle(logger->sink.context) : 0;
}

/* Reads the input once. A first pass of two prints no warning, and leaves the file where it was. */
static int read_once(const char *path, const struct input_options *options, struct event_sink sink,
		     bool is_first_pass, struct failure *failure)
{
	struct store_query query = query_for(path, options);

	query.is_quiet = is_first_pass;
	if (query.since.kind == INSTANT_NONE && query.until.kind == INSTANT_NONE) {
		query.since = query.until = options->focus;
		/* Widen the instant, since at a boundary its rates are in the earlier file. */
		query.until.ns = saturating_add(query.until.ns, 1);
		query.since.ns = saturating_sub(query.since.ns, 1);
	}
	if (is_store(path))
		return store_read(&query, sink, failure);
	CLEANUP_CLOSE int fd = options->has_copy ? fcntl(options->copy_fd, F_DUPFD_CLOEXEC, 3) :
						   open_input(path, failure);
	struct date_logger logger = { path, options, sink };
	struct reader_summary summary = { 0 };

	if (fd < 0)
		return fd;
	if (needs_span(options))
		sink = (struct event_sink){ log_dates_at_start, forward_idle, &logger };
	const off_t start_offset = lseek(fd, 0, SEEK_CUR);
	const int result = recording_read(fd, sink, options->keeps_going, &summary, failure);

	if (is_first_pass)
		(void)lseek(fd, start_offset, SEEK_SET);
	if (result < 0)
		return fail(failure, result, "%s: %s", display_name(path),
			    failure_text(failure, result));
	if (summary.is_cut && !is_first_pass)
		log_warning(
			"%s is cut short, or still being written; read up to its last whole chunk",
			display_name(path));
	return 0;
}

int input_read(const char *path, const struct input_options *options, struct event_sink sink,
	       struct failure *failure)
{
	CLEANUP(input_relay_done) struct input_relay relay = { sink, options->redactor };
	const struct selection selection = input_selection(options);
	int result = memory_limit_enforce(failure);
	const bool needs_names =
		has_filters(options) || (options->wants_final_names && is_store(path));

	if (result == 0 && needs_names && (options->has_copy || !is_pipe(path))) {
		relay.names = model_new(&(struct model_options){ 0 });
		result = relay.names ?
				 read_once(path, options, names_sink(relay.names), true, failure) :
				 -ENOMEM;
		if (result == 0 && has_filters(options))
			result = check_selection(relay.names, &selection, display_name(path),
						 failure);
	}
	if (result < 0)
		return result;
	return read_once(path, options,
			 relay.names || relay.redactor ? input_relay_sink(&relay) : sink, false,
			 failure);
}

int note_loss(struct model *model, const struct event *event)
{
	const bool is_needed = event->kind == EVENT_START || event->kind == EVENT_DROPS ||
			       event->kind == EVENT_LOST_TOTALS;

	return is_needed ? model_apply(model, event) : 0;
}

void warn_of_loss(const struct model *model, const char *path)
{
	CLEANUP(buffer_done) struct buffer sentences = { 0 };

	describe_loss(&sentences, model);
	struct bytes remaining = buffer_bytes(&sentences);

	for (struct bytes sentence; bytes_split(&remaining, '\n', &sentence);)
		log_warning("%s%s%.*s", path ? display_name(path) : "", path ? ": " : "",
			    (int)sentence.length, sentence.data);
}

/* Warns of the marks that contradict earlier marks of the same name. Returns 0 or -ENOMEM. */
static int warn_of_marks(const struct model *model)
{
	enum {
		LISTED_LIMIT = 5
	};
	CLEANUP(marks_done) struct marks marks = { 0 };

	if (marks_build(model, NULL, 1, &marks) < 0)
		return -ENOMEM;
	for (size_t at = 0; at < MIN(marks.rejected.count, (size_t)LISTED_LIMIT); at++) {
		const struct mark *mark = marks.rejected.items[at].mark;

		log_warning(
			"mark '%.80s' = '%.80s', by pid %u at %s, contradicts its recorder and is "
			"left out of its history: %s",
			mark->name->data, mark->value->data, mark->process.pid,
			format_duration(saturating_sub(mark->time_ns, model->first_ns)).text,
			marks.rejected.items[at].problem);
	}
	if (marks.rejected.count > LISTED_LIMIT)
		log_warning("%s more marks are left out; 'ptally history --format json' lists them",
			    format_count(marks.rejected.count - LISTED_LIMIT).text);
	return 0;
}

/* Fails if --since and --until select nothing of what the model covers. */
static int check_window(const struct model *model, const char *path, struct failure *failure)
{
	if (model->since_ns <= model->last_ns && model->until_ns >= model->first_ns &&
	    model->since_ns <= model->until_ns)
		return 0;
	return fail(
		failure, -ERANGE,
		"%s has nothing in that window: %s covers %s from %s; change --since or --until",
		display_name(path), is_store(path) ? "its nearest file" : "it",
		format_duration(model->last_ns - model->first_ns).text,
		format_wall_time(model_unix_ns(model, model->first_ns)).text);
}

int input_load(const char *path, const struct input_options *options, struct model_options wanted,
	       struct model **ret_model, struct failure *failure)
{
	struct input_options resolved = *options;
	int result = resolve_instants(path, &resolved, failure);

	if (result < 0)
		return result;
	wanted.keep |= MODEL_KEEP_MARKS;
	wanted.since = resolved.since;
	wanted.until = resolved.until;
	wanted.selection = input_selection(options);
	CLEANUP(model_freep) struct model *model = model_new(&wanted);

	if (!model)
		return -ENOMEM;
	result = input_read(path, &resolved, model_sink(model), failure);
	if (resolved.has_copy && !options->has_copy)
		closep(&resolved.copy_fd);
	if (result == 0)
		result = check_window(model, path, failure);
	if (result == 0)
		result = model_finish(model);
	if (result < 0)
		return result;
	warn_of_loss(model, path);
	result = warn_of_marks(model);
	if (result == 0)
		*ret_model = MOVE_POINTER(model);
	return result;
}

int input_find_process(const struct model *model, const char *id,
		       const struct process **ret_process, struct failure *failure)
{
	enum {
		LISTED_LIMIT = 8
	};
	CLEANUP(buffer_done) struct buffer candidates = { 0 };
	const struct process *found = NULL;
	struct process_id wanted;
	size_t count = 0;
	bool has_start;

	if (parse_process_id(id, &wanted, &has_start) < 0)
		return fail(failure, -EINVAL, "'%s' is no process id; give PID or PID@START_NS",
			    id);
	VECTOR_FOR_EACH(process, &model->processes) {
		if ((*process)->id.pid != wanted.pid)
			continue;
		if (!has_start || (*process)->id.start_ns == wanted.start_ns)
			found = *process;
		if (count++ < LISTED_LIMIT)
			buffer_printf(&candidates, "%s%s (%.32s)", count > 1 ? ", " : "",
				      format_process_id((*process)->id).text,
				      process_name(*process).data);
	}
	if (found && (has_start || count == 1)) {
		*ret_process = found;
		return 0;
	}
	if (!count)
		return fail(failure, -ESRCH,
			    "no such subtree: no process had pid %u; 'ptally list' shows them",
			    wanted.pid);
	return fail(failure, -ESRCH, "%s %s; choose from %s%s",
		    has_start ? "no such subtree:" : "several processes had pid", id,
		    buffer_string(&candidates), count > LISTED_LIMIT ? ", ..." : "");
}

int require_metric(const struct model *model, enum metric metric, struct failure *failure)
{
	const struct measurement support = metric_support(model, metric);

	if (measurement_has_value(support))
		return 0;
	return fail(failure, -ENODATA, "this recording has no figures for '%s': %s",
		    metrics[metric].name,
		    support.state == MEASUREMENT_UNSUPPORTED ?
			    "its kernel, or the ptally that made it, does not count them" :
		    metric_is_network(metric) ? "record with --network" :
						"record with --states");
}
