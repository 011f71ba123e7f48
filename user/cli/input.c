#include "cli/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "cli/mark.h"
#include "event/reader.h"
#include "render/loss.h"
#include "serve/store_reader.h"

const struct option_spec input_specs[] = {
	{ "since", 0, OPTION_INSTANT, offsetof(struct input_options, since), "TIME",
	  .help = "begin this long after the capture's start, or at a local date and time" },
	{ "until", 0, OPTION_INSTANT, offsetof(struct input_options, until), "TIME",
	  .help = "end there; cost at either edge is interpolated, and marked ~" },
	{ "keep-going", 'k', OPTION_FLAG, offsetof(struct input_options, keeps_going),
	  .help = "skip damaged parts of a recording, and say so" },
	{ 0 },
};

const char *const row_formats[] = { "table", "json", "csv", NULL };

int check_input_options(const struct command *command, const struct input_options *options)
{
	if (options->since.kind != INSTANT_NONE && options->since.kind == options->until.kind &&
	    options->since.ns >= options->until.ns)
		return usage_error(command, "--since must be earlier than --until");
	return -1;
}

int check_one_input(const struct command *command, const struct input_options *options,
		    const struct operands *operands)
{
	if (operands->count != 1)
		return usage_error(command, "give one recording, as made by 'ptally run -o FILE'");
	return check_input_options(command, options);
}

static const char *name_of(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "standard input";
}

static int open_input(const char *path, struct failure *failure)
{
	const bool is_stdin = !strcmp(path, "-");
	const int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) :
				  open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail(failure, -errno, "cannot read %s: %s%s", name_of(path), strerror(errno),
			    errno == EACCES ?
				    "; recordings are private to their maker, who can chown it" :
				    "");
	if (!isatty(fd))
		return fd;
	(void)close(fd);
	return fail(failure, -ENOTTY, "%s is a terminal; name a recording, or pipe one in",
		    name_of(path));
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

int input_anchor_window(const char *path, struct input_options *options, struct failure *failure)
{
	struct store_query query = query_for(path, options);
	const int result = is_store(path) ? store_anchor_window(&query, failure) : 0;

	options->since = query.since;
	options->until = query.until;
	return result;
}

int input_focus(const char *path, struct input_options *options, struct instant *instant,
		struct failure *failure)
{
	struct input_options anchored = { .since = *instant };
	const int result = input_anchor_window(path, &anchored, failure);

	*instant = options->focus = anchored.since;
	return result;
}

int input_read(const char *path, const struct input_options *options, struct event_sink sink,
	       struct failure *failure)
{
	struct store_query query = query_for(path, options);

	if (query.since.kind == INSTANT_NONE && query.until.kind == INSTANT_NONE) {
		query.since = query.until = options->focus;
		/* Where two files meet, the rates at that instant are in the earlier. */
		query.until.ns = saturating_add(query.until.ns, 1);
		query.since.ns = saturating_sub(query.since.ns, 1);
	}
	if (is_store(path))
		return store_read(&query, sink, failure);
	CLEANUP_CLOSE int fd = open_input(path, failure);
	struct reader_summary summary = { 0 };

	if (fd < 0)
		return fd;
	const int result = recording_read(fd, sink, options->keeps_going, &summary, failure);

	if (result < 0)
		return fail(failure, result, "%s: %s", name_of(path),
			    failure_text(failure, result));
	if (summary.is_cut)
		log_warning(
			"%s is cut short, or still being written; read up to its last whole chunk",
			name_of(path));
	return 0;
}

void warn_of_loss(const struct model *model, const char *path)
{
	CLEANUP(buffer_done) struct buffer sentences = { 0 };

	describe_loss(&sentences, model);
	struct bytes rest = buffer_bytes(&sentences);

	for (struct bytes sentence; bytes_split(&rest, '\n', &sentence);)
		log_warning("%s%s%.*s", path ? name_of(path) : "", path ? ": " : "",
			    (int)sentence.length, sentence.data);
}

static int check_window(const struct model *model, const char *path, struct failure *failure)
{
	if (model->since_ns <= model->last_ns && model->until_ns >= model->first_ns &&
	    model->since_ns <= model->until_ns)
		return 0;
	return fail(
		failure, -ERANGE,
		"%s has nothing in that window: %s covers %s from %s; change --since or --until",
		name_of(path), is_store(path) ? "its nearest file" : "it",
		format_duration(model->last_ns - model->first_ns).text,
		format_wall_time(model_unix_ns(model, model->first_ns)).text);
}

int input_load(const char *path, const struct input_options *options, struct model_options wanted,
	       struct model **ret_model, struct failure *failure)
{
	struct input_options anchored = *options;
	int result = input_anchor_window(path, &anchored, failure);

	if (result < 0)
		return result;
	wanted.keep |= MODEL_KEEP_MARKS;
	wanted.since = anchored.since;
	wanted.until = anchored.until;
	CLEANUP(model_free_pointed) struct model *model = model_new(&wanted);

	if (!model)
		return -ENOMEM;
	result = input_read(path, &anchored, model_sink(model), failure) ?:
			 check_window(model, path, failure)		 ?:
									   model_finish(model);
	if (result < 0)
		return result;
	warn_of_loss(model, path);
	result = warn_of_marks(model);
	if (result < 0)
		return result;
	*ret_model = TAKE_POINTER(model);
	return 0;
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
	const struct figure support = metric_support(model, metric);

	if (figure_has_value(support))
		return 0;
	return fail(failure, -ENODATA, "this recording has no figures for '%s': %s",
		    metrics[metric].name,
		    support.state == FIGURE_UNSUPPORTED ? "its kernel does not count them" :
							  "record with --states");
}
