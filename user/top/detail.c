/* One row at length, and the account of a followed subtree that has ended. */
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
	/* After one for each thread_state. */
	SERIES_CPU = STATE_COUNT,
	SERIES_WAIT,
	SERIES_RSS,
};

static bool has_states(const struct screen *screen)
{
	return screen->reel->model->capture.flags & CAPTURE_STATES;
}

size_t detail_lines(const struct screen *screen)
{
	return FIXED_LINES + (has_states(screen) ? STATE_COUNT : 1);
}

static void draw_label(struct canvas *canvas, const char *label)
{
	canvas_field(canvas, INK_ACCENT, bytes_of(label), LABEL_COLUMNS);
}

static struct label time_of(const struct screen *screen, uint64_t time_ns)
{
	const struct frame *frame = screen->rows.frame;

	return format_time_of_day(
		saturating_sub(saturating_add(frame->unix_ns, time_ns), frame->to_ns));
}

static void draw_whole_command(struct canvas *canvas, const struct look *look)
{
	CLEANUP(buffer_done) struct buffer command = { 0 };

	describe_command(&command, &look->image, false);
	draw_label(canvas, "Command");
	canvas_wrap(canvas, INK_BOLD, buffer_bytes(&command), COMMAND_LINES);
}

/* Nearest first, since the far end is what a narrow terminal cuts. */
static void draw_ancestry(const struct screen *screen, struct canvas *canvas,
			  const struct actor *actor)
{
	size_t count = 0;

	draw_label(canvas, "Ancestry");
	for (actor = actor->parent; actor && count < ANCESTOR_LIMIT; actor = actor->parent) {
		const struct point *point =
			actor_point_at(actor, screen->query.frame) ?: actor->points.items;

		canvas_printf(canvas, INK_DIM, "%s", count++ ? " < " : "");
		canvas_text(canvas, point->is_alive ? INK_PLAIN : INK_DIM, look_name(point->look));
		if (actor->id.pid)
			canvas_printf(canvas, INK_DIM, "(%u)", actor->id.pid);
	}
	if (!count)
		canvas_printf(canvas, INK_DIM, "its creator is outside the capture");
	canvas_end_line(canvas);
}

static void draw_fact(struct canvas *canvas, const char *name, const struct text *text)
{
	if (!text)
		return;
	canvas_printf(canvas, INK_DIM, "  %s ", name);
	canvas_text(canvas, INK_PLAIN, text_bytes(text));
}

static void draw_place(const struct screen *screen, struct canvas *canvas, const struct row *row)
{
	const struct look *look = row->look;

	draw_label(canvas, "User");
	canvas_printf(canvas, INK_PLAIN, "%s",
		      row->actor->is_lost ? "unknown" :
					    describe_user(screen->reel->model, look->uid).text);
	draw_fact(canvas, "title", look->title);
	draw_fact(canvas, "directory", look->image.cwd);
	canvas_end_line(canvas);
	draw_label(canvas, "Container");
	canvas_text(canvas, INK_PLAIN,
		    look_container(look).data ? look_container(look) : bytes_of("none"));
	draw_fact(canvas, "pod", look->place.pod);
	draw_fact(canvas, "unit", look->place.unit);
	draw_fact(canvas, "cgroup", look->place.path);
	canvas_end_line(canvas);
}

static void draw_images(const struct screen *screen, struct canvas *canvas,
			const struct actor *actor)
{
	const struct image *images[IMAGE_LIMIT];
	const struct point *last = actor_point_at(actor, screen->query.frame);
	size_t count = 0;

	for (size_t at = (size_t)(last - actor->points.items) + 1;
	     at-- > 0 && count < IMAGE_LIMIT;) {
		const struct image *image = &actor->points.items[at].look->image;

		if (image->start_ns > actor->id.start_ns &&
		    (!count || image->start_ns != images[count - 1]->start_ns))
			images[count++] = image;
	}
	while (count--) {
		canvas_printf(canvas, INK_PLAIN, ", exec ");
		canvas_text(canvas, INK_PLAIN, image_name(images[count]));
		canvas_printf(canvas, INK_PLAIN, " %s",
			      time_of(screen, images[count]->start_ns).text);
	}
}

static void draw_life(const struct screen *screen, struct canvas *canvas, const struct row *row)
{
	const struct ending *ending = row->exit ? &row->exit->ending : &row->actor->ending;
	const uint64_t start_ns = row->exit ? row->exit->id.start_ns : row->actor->id.start_ns;
	const uint64_t end_ns =
		row->own.living ? screen->rows.frame->to_ns : ending->exit_info.end_ns;

	draw_label(canvas, "Life");
	canvas_printf(canvas, INK_PLAIN, "born %s", time_of(screen, start_ns).text);
	if (!row->exit)
		draw_images(screen, canvas, row->actor);
	canvas_printf(canvas, INK_PLAIN, ", ");
	if (row->own.living)
		canvas_printf(canvas, INK_GOOD, "alive for");
	else
		canvas_printf(canvas, ending_ink(ending), "%s after", ending_status(ending).text);
	canvas_printf(canvas, INK_PLAIN, " %s",
		      format_duration(saturating_sub(end_ns, start_ns)).text);
	canvas_end_line(canvas);
}

static struct measurement series_at(const struct screen *screen, const struct actor *actor,
				    uint32_t series, uint64_t number)
{
	const struct point *point = actor_point_at(actor, number);
	const struct rows then = { screen->reel, reel_frame(screen->reel, number) };
	const enum use use = series == SERIES_CPU ? USE_CPU_NS : USE_RUNQUEUE_NS;

	if (!point || (!point->is_alive && point->frame != number))
		return (struct measurement){ .state = MEASUREMENT_UNAVAILABLE };
	if (series == SERIES_RSS)
		return rss_measurement(&(struct load){ .rss_bytes = point->rss_bytes,
						       .living = point->is_alive,
						       .unsampled = !point->has_rss },
				       false);
	if (series < STATE_COUNT)
		return measurement_of(point->state_percent[series] * UINT64_C(1000));
	return rate_measurement(
		&then, use, point->frame == number ? actor_usage_at(actor, point).value[use] : 0,
		point->frame == number && point->is_incomplete);
}

static void draw_series(const struct screen *screen, struct canvas *canvas,
			const struct actor *actor, uint32_t series, const char *label)
{
	const uint64_t end = screen->query.frame + 1;
	const size_t cells = saturating_sub(canvas->columns, LABEL_COLUMNS + VALUE_COLUMNS);
	const uint64_t first = MAX(screen->reel->first, saturating_sub(end, cells));
	const struct measurement now = series_at(screen, actor, series, end - 1);
	uint64_t most = series == SERIES_RSS ? 1 : 100000;

	draw_label(canvas, label);
	canvas_printf(canvas, INK_PLAIN, "%*s ", VALUE_COLUMNS - 1,
		      series == SERIES_RSS ? format_brief_size(now).text :
					     format_measurement(now, UNIT_MILLIPERCENT).text);
	for (uint64_t number = first; number < end; number++)
		most = MAX(most, series_at(screen, actor, series, number).value);
	for (uint64_t number = first; number < end; number++)
		canvas_level(canvas, INK_GOOD, series_at(screen, actor, series, number).value,
			     most);
	canvas_end_line(canvas);
}

static void draw_history(const struct screen *screen, struct canvas *canvas,
			 const struct actor *actor)
{
	static const char *const states[STATE_COUNT] = { "running%", "runnable%", "sleeping%",
							 "disk%", "stopped%" };

	draw_series(screen, canvas, actor, SERIES_CPU, "Own CPU%");
	draw_series(screen, canvas, actor, SERIES_RSS, "Own RSS");
	if (!has_states(screen))
		draw_series(screen, canvas, actor, SERIES_WAIT, "Own WAIT%");
	for (uint32_t state = 0; has_states(screen) && state < STATE_COUNT; state++)
		draw_series(screen, canvas, actor, state, states[state]);
}

static void draw_title(struct canvas *canvas, const struct row *row)
{
	if (!row)
		canvas_printf(canvas, INK_HEADING, "Nothing is selected at this time");
	else if (row->kind == ROW_GROUP)
		canvas_printf(canvas, INK_HEADING, "Enter lists the members of a group");
	else if (row->kind == ROW_CHAIN)
		canvas_printf(canvas, INK_HEADING, "The rest of a long chain of ended ancestors");
	else if (row->actor->is_lost)
		canvas_printf(canvas, INK_HEADING,
			      "Processes whose events did not fit in the buffer");
	else if (row->kind == ROW_BRIEF)
		canvas_printf(canvas, INK_HEADING, "One of %s that ended in this frame",
			      format_count(row->own.usage.value[USE_EXITS]).text);
	else
		canvas_printf(canvas, INK_HEADING, "Process %s",
			      format_process_id(row->exit ? row->exit->id : row->actor->id).text);
	canvas_pad(canvas, INK_HEADING, canvas->columns);
	canvas_end_line(canvas);
}

void draw_detail(const struct screen *screen, struct canvas *canvas)
{
	const struct row *row = screen_selected(screen);

	draw_title(canvas, row);
	if (!row || row->kind == ROW_GROUP || row->kind == ROW_CHAIN)
		return;
	draw_whole_command(canvas, row->look);
	draw_ancestry(screen, canvas, row->actor);
	draw_place(screen, canvas, row);
	if (row->kind != ROW_BRIEF)
		draw_life(screen, canvas, row);
	if (row->kind == ROW_PROCESS)
		draw_history(screen, canvas, row->actor);
}

static void draw_total(const struct screen *screen, struct canvas *canvas, enum use use)
{
	const enum metric metric = (enum metric)frame_counters[use].counter;
	struct measurement measurement = metric_support(screen->reel->model, metric);

	measurement.value = screen->rows.account.value[use];
	measurement.is_lower_bound = screen->rows.frame->has_lost_cost;
	draw_label(canvas, frame_counters[use].label);
	canvas_printf(canvas, INK_BOLD, "%s",
		      format_measurement(measurement, metrics[metric].unit).text);
	canvas_end_line(canvas);
}

static void draw_totals(const struct screen *screen, struct canvas *canvas)
{
	const uint64_t *account = screen->rows.account.value;
	const uint32_t living = screen->rows.total.living;

	for (enum use use = 0; use < ARRAY_SIZE(frame_counters); use++)
		draw_total(screen, canvas, use);
	draw_label(canvas, "Processes");
	canvas_printf(canvas, INK_BOLD, "%s%s ended", screen->rows.frame->has_lost_cost ? ">=" : "",
		      format_count(account[USE_EXITS]).text);
	draw_count_if_any(canvas, INK_BAD, ", ", account[USE_FAILURES], " failed");
	draw_count_if_any(canvas, INK_BAD, ", ", account[USE_OOM_KILLS], " OOM-killed");
	draw_count_if_any(canvas, INK_WARNING, ", ", living, " still running and still counted");
	canvas_end_line(canvas);
}

void draw_account(const struct screen *screen, struct canvas *canvas)
{
	const struct actor *root = screen->query.root;
	const struct point *point = actor_point_at(root, screen->query.frame);
	const uint64_t lived_ns = saturating_sub(root->ending.exit_info.end_ns, root->id.start_ns);

	canvas_end_line(canvas);
	if (point) {
		canvas_printf(canvas, INK_BOLD, "The subtree ended at %s: ",
			      time_of(screen, root->ending.exit_info.end_ns).text);
		canvas_printf(canvas, ending_ink(&root->ending), "%s",
			      ending_status(&root->ending).text);
		canvas_printf(canvas, INK_BOLD, ". Its final account:");
		canvas_skip_to_line(canvas, canvas->line + 2);
		draw_whole_command(canvas, point->look);
		draw_label(canvas, "Lived");
		canvas_printf(canvas, INK_BOLD, "%s", format_duration(lived_ns).text);
		if (root->id.start_ns < screen->reel->model->first_ns)
			canvas_printf(canvas, INK_DIM,
				      "; what it used before the capture is not counted");
		canvas_end_line(canvas);
		draw_totals(screen, canvas);
	} else {
		canvas_printf(canvas, INK_BOLD, "It is not born until %s.",
			      time_of(screen, root->id.start_ns).text);
		canvas_end_line(canvas);
	}
	if (screen->is_batch)
		return;
	canvas_end_line(canvas);
	canvas_printf(canvas, INK_DIM,
		      "Esc stops following; [ and ] step in time; 6 lists its exits.");
	canvas_end_line(canvas);
}
