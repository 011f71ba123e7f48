/* This file draws the detail pane, and the final totals of a followed subtree that has ended. */
#include "encode/table.h"
#include "model/metric.h"
#include "top/draw.h"
#include "view/describe.h"

enum {
	LABEL_COLUMNS = 10,
	VALUE_COLUMNS = 9,
	COMMAND_LINES = 2,
	FIXED_LINES = 9,
	ANCESTOR_LIMIT = 64,
	IMAGE_LIMIT = 4,
	/* These number the pane's graphs. The lower numbers are those of enum thread_state. */
	SERIES_CPU = STATE_COUNT,
	SERIES_WAIT,
	SERIES_RSS,
};

static bool has_states(const struct screen *screen)
{
	return screen->history->model->capture.flags & CAPTURE_STATES;
}

static bool has_waits(const struct screen *screen)
{
	return screen->history->model->capture.flags & CAPTURE_WAIT_REASONS;
}

size_t detail_lines(const struct screen *screen)
{
	return FIXED_LINES + (size_t)has_waits(screen) + (has_states(screen) ? STATE_COUNT : 1);
}

static void draw_label(struct canvas *canvas, const char *label)
{
	canvas_field(canvas, ATTR_ACCENT, bytes_of(label), LABEL_COLUMNS);
}

/* Formats a time on the boot clock as the time of day. */
static struct label time_of(const struct screen *screen, uint64_t time_ns)
{
	const struct frame *frame = screen->rows.frame;

	return format_time_of_day(
		saturating_sub(saturating_add(frame->unix_ns, time_ns), frame->to_ns));
}

static void draw_whole_command(struct canvas *canvas, const struct node_labels *labels)
{
	CLEANUP(buffer_done) struct buffer command = { 0 };

	describe_command(&command, &labels->image, false);
	draw_label(canvas, "Command");
	canvas_wrap(canvas, ATTR_BOLD, buffer_bytes(&command), COMMAND_LINES);
}

/* Lists the nearest ancestor first, because a narrow terminal cuts the end of the line. */
static void draw_ancestry(const struct screen *screen, struct canvas *canvas,
			  const struct process_node *node)
{
	size_t count = 0;

	draw_label(canvas, "Ancestry");
	for (node = node->parent; node && count < ANCESTOR_LIMIT; node = node->parent) {
		const struct node_sample *sample =
			node_sample_at(node, screen->query.frame) ?: node->samples.items;

		canvas_printf(canvas, ATTR_DIM, "%s", count++ ? " < " : "");
		canvas_text(canvas, sample->is_alive ? ATTR_PLAIN : ATTR_DIM,
			    labels_name(sample->labels));
		if (node->id.pid)
			canvas_printf(canvas, ATTR_DIM, "(%u)", node->id.pid);
	}
	if (!count)
		canvas_printf(canvas, ATTR_DIM, "its creator is outside the capture");
	canvas_end_line(canvas);
}

static void draw_fact(struct canvas *canvas, const char *name, const struct text *text)
{
	if (!text)
		return;
	canvas_printf(canvas, ATTR_DIM, "  %s ", name);
	canvas_text(canvas, ATTR_PLAIN, text_bytes(text));
}

static void draw_user_and_container(const struct screen *screen, struct canvas *canvas,
				    const struct row *row)
{
	const struct node_labels *labels = row->labels;

	draw_label(canvas, "User");
	canvas_printf(canvas, ATTR_PLAIN, "%s",
		      row->node->is_lost ? "unknown" :
					   describe_user(screen->history->model, labels->uid).text);
	draw_fact(canvas, "title", labels->title);
	draw_fact(canvas, "directory", labels->image.cwd);
	canvas_end_line(canvas);
	draw_label(canvas, "Container");
	canvas_text(canvas, ATTR_PLAIN,
		    labels->cgroup.container_id ? labels_place(labels, PLACE_CONTAINER) :
						  bytes_of("none"));
	draw_fact(canvas, "pod", labels->cgroup.places[PLACE_POD]);
	draw_fact(canvas, "unit", labels->cgroup.places[PLACE_UNIT]);
	draw_fact(canvas, "cgroup", labels->cgroup.path);
	canvas_end_line(canvas);
}

/* Lists the process's latest execs up to the shown frame, oldest first. */
static void draw_images(const struct screen *screen, struct canvas *canvas,
			const struct process_node *node)
{
	const struct image *images[IMAGE_LIMIT];
	const struct node_sample *last = node_sample_at(node, screen->query.frame);
	size_t count = 0;

	for (size_t at = (size_t)(last - node->samples.items) + 1;
	     at-- > 0 && count < IMAGE_LIMIT;) {
		const struct image *image = &node->samples.items[at].labels->image;

		if (image->start_ns > node->id.start_ns &&
		    (!count || image->start_ns != images[count - 1]->start_ns))
			images[count++] = image;
	}
	while (count--) {
		canvas_printf(canvas, ATTR_PLAIN, ", exec ");
		canvas_text(canvas, ATTR_PLAIN, image_name(images[count]));
		canvas_printf(canvas, ATTR_PLAIN, " %s",
			      time_of(screen, images[count]->start_ns).text);
	}
}

static void draw_life(const struct screen *screen, struct canvas *canvas, const struct row *row)
{
	const struct end_state *end_state =
		row->exit ? &row->exit->end_state : &row->node->end_state;
	const uint64_t start_ns = row->exit ? row->exit->id.start_ns : row->node->id.start_ns;
	const uint64_t end_ns =
		row->own.living ? screen->rows.frame->to_ns : end_state->exit_info.end_ns;

	draw_label(canvas, "Life");
	canvas_printf(canvas, ATTR_PLAIN, "born %s", time_of(screen, start_ns).text);
	if (!row->exit)
		draw_images(screen, canvas, row->node);
	canvas_printf(canvas, ATTR_PLAIN, ", ");
	if (row->own.living)
		canvas_printf(canvas, ATTR_GOOD, "alive for");
	else
		canvas_printf(canvas, end_state_attr(end_state), "%s after",
			      end_state_text(end_state).text);
	canvas_printf(canvas, ATTR_PLAIN, " %s",
		      format_duration(saturating_sub(end_ns, start_ns)).text);
	const struct node_sample *sample = node_sample_at(row->node, screen->query.frame);

	if (row->own.living && sample && sample->state && sample->state != 'R') {
		canvas_end_line(canvas);
		draw_label(canvas, "Waits on");
		canvas_text(canvas, ATTR_PLAIN, text_bytes(sample->labels->wait));
	} else if (has_waits(screen)) {
		canvas_end_line(canvas);
	}
	canvas_end_line(canvas);
}

/* Returns the value that one of the node's graphs has in the frame with that number. */
static struct measurement series_at(const struct screen *screen, const struct process_node *node,
				    uint32_t series, uint64_t number)
{
	const struct node_sample *sample = node_sample_at(node, number);
	const struct rows then = { screen->history, frame_at(screen->history, number) };
	const enum usage_field field = series == SERIES_CPU ? USAGE_CPU_NS : USAGE_RUNQUEUE_NS;

	if (!sample || (!sample->is_alive && sample->frame != number))
		return (struct measurement){ .state = MEASUREMENT_UNAVAILABLE };
	if (series == SERIES_RSS)
		return rss_measurement(&(struct row_totals){ .rss_bytes = sample->rss_bytes,
							     .living = sample->is_alive,
							     .unsampled = !sample->has_rss },
				       false);
	if (series < STATE_COUNT)
		return measurement_of(sample->state_percent[series] * UINT64_C(1000));
	return rate_measurement(&then, field,
				sample->frame == number ? node_usage_at(node, sample).value[field] :
							  0,
				sample->frame == number && sample->is_incomplete);
}

static void draw_series(const struct screen *screen, struct canvas *canvas,
			const struct process_node *node, uint32_t series, const char *label)
{
	const uint64_t end = screen->query.frame + 1;
	const size_t cells = saturating_sub(canvas->columns, LABEL_COLUMNS + VALUE_COLUMNS);
	const uint64_t first = MAX(screen->history->first, saturating_sub(end, cells));
	const struct measurement now = series_at(screen, node, series, end - 1);
	uint64_t most = series == SERIES_RSS ? 1 : 100000;

	draw_label(canvas, label);
	canvas_printf(canvas, ATTR_PLAIN, "%*s ", VALUE_COLUMNS - 1,
		      series == SERIES_RSS ? format_brief_size(now).text :
					     format_measurement(now, UNIT_MILLIPERCENT).text);
	for (uint64_t number = first; number < end; number++)
		most = MAX(most, series_at(screen, node, series, number).value);
	for (uint64_t number = first; number < end; number++)
		canvas_bar_cell(canvas, ATTR_GOOD, series_at(screen, node, series, number).value,
				most);
	canvas_end_line(canvas);
}

static void draw_graphs(const struct screen *screen, struct canvas *canvas,
			const struct process_node *node)
{
	static const char *const states[STATE_COUNT] = { "running%", "runnable%", "sleeping%",
							 "disk%", "stopped%" };

	draw_series(screen, canvas, node, SERIES_CPU, "Own CPU%");
	draw_series(screen, canvas, node, SERIES_RSS, "Own RSS");
	if (!has_states(screen))
		draw_series(screen, canvas, node, SERIES_WAIT, "Own WAIT%");
	for (uint32_t state = 0; has_states(screen) && state < STATE_COUNT; state++)
		draw_series(screen, canvas, node, state, states[state]);
}

static void draw_pane_heading(struct canvas *canvas, const struct row *row)
{
	if (!row)
		canvas_printf(canvas, ATTR_HEADING, "Nothing is selected at this time");
	else if (row->kind == ROW_GROUP)
		canvas_printf(canvas, ATTR_HEADING, "Enter lists the members of a group");
	else if (row->kind == ROW_CHAIN)
		canvas_printf(canvas, ATTR_HEADING, "The rest of a long chain of ended ancestors");
	else if (row->node->is_lost)
		canvas_printf(canvas, ATTR_HEADING,
			      "Processes whose events did not fit in the buffer");
	else if (row->kind == ROW_JUST_ENDED)
		canvas_printf(canvas, ATTR_HEADING, "One of %s that ended in this frame",
			      format_count(row->own.usage.value[USAGE_EXITS]).text);
	else
		canvas_printf(canvas, ATTR_HEADING, "Process %s",
			      format_process_id(row->exit ? row->exit->id : row->node->id).text);
	canvas_pad(canvas, ATTR_HEADING, canvas->columns);
	canvas_end_line(canvas);
}

void draw_detail(const struct screen *screen, struct canvas *canvas)
{
	const struct row *row = screen_selected(screen);

	draw_pane_heading(canvas, row);
	if (!row || row->kind == ROW_GROUP || row->kind == ROW_CHAIN)
		return;
	draw_whole_command(canvas, row->labels);
	draw_ancestry(screen, canvas, row->node);
	draw_user_and_container(screen, canvas, row);
	if (row->kind != ROW_JUST_ENDED)
		draw_life(screen, canvas, row);
	if (row->kind == ROW_PROCESS)
		draw_graphs(screen, canvas, row->node);
}

static void draw_total(const struct screen *screen, struct canvas *canvas, enum usage_field field)
{
	const enum metric metric = (enum metric)frame_counters[field].counter;
	struct measurement measurement = metric_support(screen->history->model, metric);

	if (measurement.state == MEASUREMENT_UNAVAILABLE)
		return;
	measurement.value = screen->rows.cumulative.value[field];
	measurement.is_lower_bound |= screen->rows.frame->has_lost_cost;
	draw_label(canvas, frame_counters[field].label);
	canvas_printf(canvas, ATTR_BOLD, "%s",
		      format_measurement(measurement, metrics[metric].unit).text);
	canvas_end_line(canvas);
}

static void draw_totals(const struct screen *screen, struct canvas *canvas)
{
	const uint64_t *cumulative = screen->rows.cumulative.value;
	const uint32_t living = screen->rows.total.living;

	for (enum usage_field field = 0; field < ARRAY_SIZE(frame_counters); field++)
		draw_total(screen, canvas, field);
	draw_label(canvas, "Processes");
	canvas_printf(canvas, ATTR_BOLD, "%s%s ended",
		      screen->rows.frame->has_lost_cost ? ">=" : "",
		      format_count(cumulative[USAGE_EXITS]).text);
	draw_count_if_any(canvas, ATTR_BAD, ", ", cumulative[USAGE_FAILURES], " failed");
	draw_count_if_any(canvas, ATTR_BAD, ", ", cumulative[USAGE_OOM_KILLS], " OOM-killed");
	draw_count_if_any(canvas, ATTR_WARNING, ", ", living, " still running and still counted");
	canvas_end_line(canvas);
}

void draw_final_totals(const struct screen *screen, struct canvas *canvas)
{
	const struct process_node *root = screen->query.root;
	const struct node_sample *sample = node_sample_at(root, screen->query.frame);
	const uint64_t lived_ns =
		saturating_sub(root->end_state.exit_info.end_ns, root->id.start_ns);

	canvas_end_line(canvas);
	if (sample) {
		canvas_printf(canvas, ATTR_BOLD, "The subtree ended at %s: ",
			      time_of(screen, root->end_state.exit_info.end_ns).text);
		canvas_printf(canvas, end_state_attr(&root->end_state), "%s",
			      end_state_text(&root->end_state).text);
		canvas_printf(canvas, ATTR_BOLD, ". Its final account:");
		canvas_skip_to_line(canvas, canvas->line + 2);
		draw_whole_command(canvas, sample->labels);
		draw_label(canvas, "Lived");
		canvas_printf(canvas, ATTR_BOLD, "%s", format_duration(lived_ns).text);
		if (root->id.start_ns < screen->history->model->first_ns)
			canvas_printf(canvas, ATTR_DIM,
				      "; what it used before the capture is not counted");
		canvas_end_line(canvas);
		draw_totals(screen, canvas);
	} else {
		canvas_printf(canvas, ATTR_BOLD, "It is not born until %s.",
			      time_of(screen, root->id.start_ns).text);
		canvas_end_line(canvas);
	}
	if (screen->is_batch)
		return;
	canvas_end_line(canvas);
	canvas_printf(canvas, ATTR_DIM,
		      "Esc stops following; [ and ] step in time; 6 lists its exits.");
	canvas_end_line(canvas);
}
