/* This file draws the lines above and below the table. */
#include <inttypes.h>

#include "base/utf8.h"
#include "encode/table.h"
#include "top/draw.h"

enum {
	CONTRIBUTOR_LIMIT = 5,
	CONTRIBUTOR_COLUMNS = 20,
	/* A terminal with fewer lines leaves out the summary, to make room for rows. */
	SUMMARY_NEEDS_LINES = 12
};

static void draw_loss(const struct frame *frame, struct canvas *canvas)
{
	const enum attribute attr = frame_is_partial(frame, false) ? ATTR_ALARM : ATTR_WARNING;

	if (!frame->lost_events && !frame->lost_processes && !frame->other_drops) {
		canvas_printf(canvas, frame->is_incomplete ? ATTR_WARNING : ATTR_GOOD,
			      frame->is_incomplete ? "cut short" : "no loss");
		return;
	}
	canvas_printf(canvas, attr, "LOSS");
	draw_count_if_any(canvas, attr, " ", frame->lost_processes, " processes");
	if (!frame->lost_processes)
		draw_count_if_any(canvas, attr, " ", frame->lost_events, " events");
	draw_count_if_any(canvas, attr, " ", frame->other_drops, " faults");
}

static void draw_position(const struct screen *screen, struct canvas *canvas)
{
	const struct frame *frame = screen->rows.frame;
	const struct frame *last = vector_last(&screen->history->frames);
	const bool is_over = screen->is_complete && frame == last;
	const char *state = is_over	      ? "END" :
			    screen->is_paused ? "PAUSED" :
			    screen->is_replay ? "REPLAY" :
						"LIVE";

	if (screen->is_batch) {
		canvas_printf(canvas, ATTR_PLAIN, "at %s", format_duration(frame->offset_ns).text);
		return;
	}
	canvas_printf(canvas, is_over || screen->is_paused ? ATTR_WARNING : ATTR_GOOD, "%s", state);
	if (screen->is_replay)
		canvas_printf(
			canvas, ATTR_PLAIN, " %s of %s%s", format_duration(frame->offset_ns).text,
			screen->is_complete ? "" : ">=", format_duration(last->offset_ns).text);
	else if (frame != last)
		canvas_printf(canvas, ATTR_PLAIN, " %s ago",
			      format_duration(last->offset_ns - frame->offset_ns).text);
}

/* The loss comes early in the line, so that a narrow terminal cuts something else. */
void draw_status(const struct screen *screen, struct canvas *canvas)
{
	const struct capture_facts *capture = &screen->history->model->capture;
	const struct frame *frame = screen->rows.frame;

	canvas_printf(canvas, ATTR_BOLD, "ptally top  ");
	draw_loss(frame, canvas);
	canvas_printf(canvas, ATTR_PLAIN, "  ");
	draw_position(screen, canvas);
	canvas_printf(canvas, ATTR_PLAIN, "  %s",
		      (screen->is_replay || screen->is_batch ? format_wall_time :
							       format_time_of_day)(frame->unix_ns)
			      .text);
	canvas_printf(canvas, ATTR_DIM, "  over %s",
		      format_duration(frame->to_ns - frame->from_ns).text);
	if (text_bytes(capture->scope).length) {
		canvas_printf(canvas, ATTR_DIM, "  ");
		canvas_text(canvas, ATTR_DIM, text_bytes(capture->scope));
	}
	canvas_end_line(canvas);
}

static struct measurement total_cpu_rate(const struct screen *screen)
{
	const struct rows *rows = &screen->rows;
	const bool is_lower_bound =
		frame_is_partial(rows->frame, !screen->query.root) || rows->total.is_incomplete;

	return rate_measurement(rows, USAGE_CPU_NS, rows->total.usage.value[USAGE_CPU_NS],
				is_lower_bound);
}

/* Draws the capture's CPU with one cell for each frame, and marks the frame that is shown. */
static void draw_cpu_history(const struct screen *screen, struct canvas *canvas, uint64_t capacity)
{
	const struct frame_history *history = screen->history;
	const size_t cells = saturating_sub(canvas_width(canvas), canvas->column);
	const uint64_t end = MIN(next_frame_number(history),
				 MAX(screen->query.frame + 1 + cells / 2, history->first + cells));

	for (uint64_t number = MAX(history->first, saturating_sub(end, cells)); number < end;
	     number++) {
		const struct frame *frame = frame_at(history, number);
		const uint64_t cpu = frame_percent(frame, frame->usage.value[USAGE_CPU_NS]);
		const bool is_marked =
			number == screen->query.frame && (screen->is_paused || screen->is_replay);

		canvas_bar_cell(canvas,
				is_marked		       ? ATTR_SELECTED :
				frame_is_partial(frame, false) ? ATTR_BAD :
								 ATTR_ACCENT,
				frame->is_warming ? 0 : MAX(cpu, (uint64_t)1), capacity);
	}
}

/*
 * Draws the CPU bar. The part used by processes that have already ended, which a sampling monitor
 * would miss, has a character and a colour of its own.
 */
static void draw_cpu_bar(const struct screen *screen, struct canvas *canvas)
{
	const uint32_t cpus = model_whole_cpus(screen->history->model);
	const uint64_t capacity = cpus * UINT64_C(100000);
	const struct measurement cpu = total_cpu_rate(screen);
	const size_t cells = MIN(canvas_width(canvas) / 4, (size_t)40);
	const uint64_t filled = MIN(scale(cpu.value, 2 * cells, capacity), 2 * cells) / 2 +
				(cpu.value < capacity && cpu.value >= 1000);
	const uint64_t ended = scale(filled, screen->rows.ended_cpu_ns,
				     screen->rows.total.usage.value[USAGE_CPU_NS]);

	canvas_printf(canvas, ATTR_ACCENT, "CPU   ");
	canvas_printf(canvas, ATTR_BOLD, "[");
	for (size_t cell = 0; cell < cells; cell++)
		canvas_printf(canvas, cell < filled - ended ? ATTR_GOOD : ATTR_WARNING,
			      cell < filled - ended ? "|" :
			      cell < filled	    ? ":" :
						      " ");
	canvas_printf(canvas, ATTR_BOLD, "] %5s%s", format_measurement(cpu, UNIT_MILLIPERCENT).text,
		      measurement_has_value(cpu) ? "%" : "");
	canvas_printf(canvas, ATTR_DIM, " of %" PRIu64 "%%", capacity / 1000);
	if (!screen->is_batch) {
		canvas_printf(canvas, ATTR_PLAIN, "  ");
		draw_cpu_history(screen, canvas, capacity);
	}
	canvas_end_line(canvas);
}

static void draw_counts(const struct screen *screen, struct canvas *canvas)
{
	const struct row_totals *total = &screen->rows.total;
	const uint64_t *usage = total->usage.value;

	canvas_printf(canvas, ATTR_ACCENT, "Procs ");
	canvas_printf(canvas, ATTR_BOLD, "%s", format_count(total->living).text);
	canvas_printf(canvas, ATTR_PLAIN, " alive, %s born, %s ended",
		      format_count(usage[USAGE_BIRTHS]).text,
		      format_count(usage[USAGE_EXITS]).text);
	draw_count_if_any(canvas, ATTR_BAD, ", ", usage[USAGE_FAILURES], " failed");
	if (usage[USAGE_OOM_KILLS])
		canvas_printf(canvas, ATTR_PLAIN, ", ");
	draw_count_if_any(canvas, ATTR_ALARM, "", usage[USAGE_OOM_KILLS], " OOM-killed");
	canvas_printf(canvas, ATTR_ACCENT, "  RSS ");
	canvas_printf(
		canvas, ATTR_BOLD, "%s",
		format_brief_size(rss_measurement(total, screen->rows.frame->is_incomplete)).text);
	canvas_printf(canvas, ATTR_DIM, "%s",
		      canvas->column + 39 <= canvas_width(canvas) ?
			      " (shared pages count once per process)" :
			      " (recounts shared pages)");
	canvas_end_line(canvas);
}

/* Draws the programs that used the most CPU, as many as fit on the line. */
static void draw_busiest_programs(const struct screen *screen, struct canvas *canvas)
{
	const struct rows *programs = &screen->programs;
	const uint64_t whole_ns = programs->total.usage.value[USAGE_CPU_NS];
	const size_t tail_columns = strlen(" = 100.0% of observed CPU");
	uint64_t explained_ns = 0;

	canvas_printf(canvas, ATTR_ACCENT, "Top   ");
	for (size_t at = 0; !programs->frame->is_warming &&
			    at < MIN(programs->shown.count, (size_t)CONTRIBUTOR_LIMIT);
	     at++) {
		const struct row *row = shown_row(programs, at);
		const uint64_t cpu_ns = row->own.usage.value[USAGE_CPU_NS];
		const struct label share = format_share(cpu_ns, whole_ns);
		const struct bytes name =
			utf8_fit(image_name(&row->labels->image), CONTRIBUTOR_COLUMNS);

		if (!cpu_ns ||
		    (at && canvas->column + name.length + strlen(share.text) + 3 + tail_columns >
				   canvas->columns))
			break;
		canvas_printf(canvas, ATTR_PLAIN, "%s", at ? ", " : "");
		canvas_text(canvas, ATTR_BOLD, name);
		canvas_printf(canvas, ATTR_PLAIN, " %s", share.text);
		explained_ns = saturating_add(explained_ns, cpu_ns);
	}
	if (explained_ns)
		canvas_printf(canvas, ATTR_DIM, " = %s of observed CPU",
			      format_share(explained_ns, whole_ns).text);
	else
		canvas_printf(canvas, ATTR_DIM, "%s",
			      programs->frame->is_warming ?
				      "warming up: a rate needs two readings" :
				      "no CPU was used");
	canvas_end_line(canvas);
}

static void draw_tabs(const struct screen *screen, struct canvas *canvas)
{
	enum {
		ALL_TABS_COLUMNS = 116
	};
	const struct query *query = &screen->query;
	const bool is_tight = (query->root || *query->filter) && canvas->columns < 110;

	for (uint32_t view = 0; view < VIEW_COUNT; view++) {
		if (view == query->view)
			canvas_printf(canvas, ATTR_SORTED, "[%u %s]", view + 1,
				      query->wants_failures ? "failures" : view_names[view]);
		else if (!is_tight && (view < VIEW_PODS || canvas->columns >= ALL_TABS_COLUMNS))
			canvas_printf(canvas, ATTR_DIM, " %u %s ", view + 1, view_names[view]);
	}
	if (query->view != VIEW_EXITS)
		canvas_printf(canvas, ATTR_DIM, "  by %s%s", sort_names[query_sort(query)],
			      query->is_reversed ? ", reversed" : "");
	if (query->root) {
		canvas_printf(canvas, ATTR_WARNING, "  following %u ", query->root->id.pid);
		canvas_text(canvas, ATTR_WARNING,
			    labels_name(vector_last(&query->root->samples)->labels));
	}
	if (*query->filter)
		canvas_printf(canvas, ATTR_WARNING, "  filter: %s", query->filter);
	canvas_end_line(canvas);
}

void draw_summary(const struct screen *screen, struct canvas *canvas)
{
	if (canvas->lines < SUMMARY_NEEDS_LINES)
		return;
	if (screen_root_is_absent(screen)) {
		canvas_printf(canvas, ATTR_WARNING,
			      "The followed process is not alive at this time.");
		canvas_end_line(canvas);
	} else {
		draw_cpu_bar(screen, canvas);
		draw_counts(screen, canvas);
		draw_busiest_programs(screen, canvas);
	}
	if (!screen->is_batch)
		draw_tabs(screen, canvas);
}

/* `words` holds keys and their meanings in turn, and ends in NULL. */
static void draw_keys(struct canvas *canvas, const char *const *words)
{
	for (; *words; words += 2) {
		canvas_printf(canvas, ATTR_BOLD, "%s", words[0]);
		canvas_printf(canvas, ATTR_SORTED, "%s", words[1]);
	}
	canvas_pad(canvas, ATTR_SORTED, canvas->columns);
}

void draw_footer(const struct screen *screen, struct canvas *canvas)
{
	const bool is_search = screen->mode == MODE_SEARCH;

	if (screen->mode == MODE_HELP) {
		draw_keys(canvas, (const char *const[]){ "Up Down", " Scroll ", "Any other key",
							 " Back ", NULL });
	} else if (screen->mode == MODE_ROWS) {
		draw_keys(canvas,
			  (const char *const[]){
				  "F1",	 "Help ",
				  "F2",	 "Info ",
				  "F3",	 "Search ",
				  "F4",	 "Filter ",
				  "F5",	 screen->query.view == VIEW_TREE ? "List " : "Tree ",
				  "F6",	 "Sort ",
				  "F7",	 "Follow ",
				  "Z",	 screen->is_paused ? "Play  " : "Pause ",
				  "[]",	 "Step ",
				  "F10", "Quit",
				  NULL });
	} else {
		canvas_printf(canvas, ATTR_SORTED, is_search ? "Search:" : "Filter:");
		canvas_printf(canvas, ATTR_BOLD, " %s_ ",
			      is_search ? screen->search : screen->query.filter);
		if (is_search && screen->search_failed)
			canvas_printf(canvas, ATTR_BAD, "no match ");
		canvas_pad(canvas, ATTR_PLAIN, saturating_sub(canvas->columns, 30));
		draw_keys(canvas, (const char *const[]){ "F3", "Next ", "Enter", "Done ", "Esc",
							 "Clear ", NULL } +
					  (is_search ? 0 : 2));
	}
	canvas_end_line(canvas);
}
