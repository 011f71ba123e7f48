#include "cli/event_stream.h"

#include "base/clock.h"
#include "base/instant.h"
#include "event/kinds.h"
#include "model/metric.h"
#include "view/events/events.h"

static bool matches_programs(const struct text_list *programs, const struct process *process)
{
	for (size_t at = 0; at < programs->count; at++)
		if (bytes_is(process_name(process), programs->items[at]))
			return true;
	return !programs->count;
}

static bool matches_users(const struct text_list *users, const struct model *model, uint32_t uid)
{
	for (size_t at = 0; at < users->count; at++) {
		uint64_t number;

		if (parse_count(users->items[at], &number) == 0 ?
			    number == uid :
			    bytes_is(model_user_name(model, uid), users->items[at]))
			return true;
	}
	return !users->count;
}

/*
 * Applies --since, --until and --duration. The model is not given this window, because it would
 * then leave out the earlier cost of a process that exits inside it.
 */
static bool is_in_window(const struct event_stream *stream, uint64_t time_ns)
{
	const struct model *model = stream->model;
	const uint64_t since_ns = stream->since.kind ? model_resolve(model, stream->since) : 0;

	return time_ns >= since_ns &&
	       (!stream->until.kind || time_ns <= model_resolve(model, stream->until)) &&
	       (!stream->duration_ns ||
		time_ns <= saturating_add(MAX(since_ns, model->first_ns), stream->duration_ns));
}

/*
 * Tells whether a line is to be printed. A filter on how a process ended lets only exits through.
 * Loss lines have no process, and pass every filter but the window.
 */
static bool passes_filter(const struct event_stream *stream, const struct event_line *line)
{
	const struct event_filter *filter = stream->filter;
	const struct process *process = line->process;
	const struct model *model = stream->model;

	if (!is_in_window(stream, line->time_ns))
		return false;
	if (!process)
		return true;
	if (!matches_programs(&filter->programs, process) ||
	    !matches_users(&filter->users, model, process->uid))
		return false;
	if (line->kind != LINE_EXIT)
		return !filter->only_failed && !filter->min_cpu_ns && !filter->min_duration_ns;
	return (!filter->only_failed || process_failed(process)) &&
	       process_cost(process, COUNTER_CPU_NS) >= filter->min_cpu_ns &&
	       process->exit_info.end_ns - process->id.start_ns >= filter->min_duration_ns;
}

static void print_heading(struct event_stream *stream)
{
	if (!stream->is_json && !stream->has_heading)
		render_event_heading(&stream->output, stream->model);
	stream->has_heading = true;
}

/* A line has only the time of day, so a recording of a host gets a line for each date. */
static void print_date(struct event_stream *stream, uint64_t time_ns)
{
	const struct model *model = stream->model;

	if (stream->is_json || !stream->is_recorded || model_is_of_job(model))
		return;
	struct label date = format_wall_time(model_unix_ns(model, time_ns));

	date.text[strcspn(date.text, " ")] = '\0';
	if (!strcmp(date.text, stream->date.text))
		return;
	stream->date = date;
	render_event_date(&stream->output, model, date.text);
}

static int print_line(struct event_stream *stream, struct event_line line)
{
	if (!passes_filter(stream, &line))
		return 0;
	print_heading(stream);
	print_date(stream, line.time_ns);
	const int result = stream->is_json ?
				   render_event_json(stream->output.file, stream->model, &line) :
				   render_event_text(&stream->output, stream->model, &line);

	return result == 0 && ferror(stream->output.file) ? -errno : result;
}

/*
 * Prints the pending loss line. One loss arrives as several events (drops, then lost totals), so
 * the line waits until they have all been applied.
 */
static int print_loss(struct event_stream *stream)
{
	if (!stream->has_new_loss)
		return 0;
	stream->has_new_loss = false;
	return print_line(stream, (struct event_line){ .kind = LINE_LOSS,
						       .time_ns = stream->model->last_ns });
}

/*
 * Prints the line for a change in the model. A store's keyframe only repeats what is known, so its
 * changes print nothing.
 */
static int on_change(void *context, const struct change *change)
{
	struct event_stream *stream = context;
	const struct process *process = change->process;
	struct event_line line = { .time_ns = change->time_ns, .process = process };

	if (change->kind == CHANGE_BORN && !(process->flags & PROCESS_PREEXISTING) &&
	    !stream->model->in_keyframe) {
		line.kind = LINE_FORK;
	} else if (change->kind == CHANGE_EXECUTED) {
		line.kind = LINE_EXEC;
	} else if (change->kind == CHANGE_CLOSED && (process->flags & PROCESS_EXITED) &&
		   !stream->model->in_keyframe) {
		/* An exit is printed once its cost is final, some milliseconds later. */
		line.kind = LINE_EXIT;
		line.time_ns = process->exit_info.end_ns;
	} else if (change->kind == CHANGE_EVENT && process &&
		   event_is_listed(change->event->kind) && !stream->model->in_keyframe) {
		line.kind = LINE_EVENT;
		line.event = change->event;
	} else {
		return 0;
	}
	return print_line(stream, line);
}

/* Applies an event to the model, which calls on_change(), and prunes the model as it grows. */
static int on_event(void *context, const struct event *event)
{
	enum {
		PRUNE_SLACK = 4096
	};
	struct event_stream *stream = context;
	struct model *model = stream->model;
	const bool is_loss = event->kind == EVENT_DROPS || event->kind == EVENT_LOST_TOTALS ||
			     event->kind == EVENT_GAP;
	int result = is_loss ? 0 : print_loss(stream);

	if (result == 0)
		result = model_apply(model, event);
	stream->is_over |= stream->scope && ends_scope(stream->scope, event);
	/* Give a time of day its date once, or model_resolve() would do it for every line. */
	if (event->kind == EVENT_START) {
		const struct wall_span start = { event->start.unix_ns, event->start.unix_ns };

		stream->since = instant_resolve(stream->since, start);
		stream->until = instant_resolve(stream->until, start);
	}
	stream->has_new_loss |= is_loss && !model->in_keyframe;
	/* After the first sweep, every preexisting process is known and can get its parent. */
	if (result == 0 && event->kind == EVENT_SWEEP && model->sweep_count == 1)
		result = model_relink(model);
	if (result == 0 && model->processes.count > 2 * stream->kept_processes + PRUNE_SLACK) {
		result = model_prune(model, UINT64_MAX);
		if (result == 0)
			result = model_prune_cgroups(model,
						     saturating_sub(model->last_ns, 10 * NS_PER_S));
		stream->kept_processes = model->processes.count;
	}
	return result;
}

static int flush_lines(void *context)
{
	struct event_stream *stream = context;
	const int result = print_loss(stream);

	print_heading(stream);
	return result == 0 && fflush(stream->output.file) != 0 ? -errno : result;
}

int event_stream_open(struct event_stream *stream, const struct input_options *input)
{
	const struct model_options wanted = { .keep = MODEL_KEEP_ARGS | MODEL_KEEP_IMAGES,
					      .selection = input_selection(input),
					      .observers = { { on_change, stream } } };

	stream->since = input->since;
	stream->until = input->until;
	stream->model = model_new(&wanted);
	return stream->model ? 0 : -ENOMEM;
}

struct event_sink event_stream_sink(struct event_stream *stream)
{
	return (struct event_sink){ on_event, flush_lines, stream };
}

int event_stream_finish(struct event_stream *stream)
{
	int result = 0;

	VECTOR_FOR_EACH(process, &stream->model->open)
		if (result == 0 && ((*process)->flags & PROCESS_EXITED) &&
		    !((*process)->flags & PROCESS_UNSELECTED))
			result = print_line(stream, (struct event_line){
							    .kind = LINE_EXIT,
							    .time_ns = (*process)->exit_info.end_ns,
							    .process = *process });
	return result < 0 ? result : flush_lines(stream);
}

void event_stream_done(struct event_stream *stream)
{
	model_free(MOVE_POINTER(stream->model));
}
