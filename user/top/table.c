/* This file draws the table of rows. Its columns depend on the view and the terminal's width. */
#include "encode/table.h"

#include "base/printable.h"
#include "base/utf8.h"
#include "top/draw.h"
#include "view/describe.h"

enum field {
	FIELD_ENDED_AT,
	FIELD_PID,
	FIELD_USER,
	FIELD_STATE,
	FIELD_ALIVE,
	FIELD_CPU,
	FIELD_TREE,
	FIELD_WAIT,
	FIELD_RSS,
	FIELD_IO,
	FIELD_READ,
	FIELD_WRITE,
	FIELD_SENT,
	FIELD_RECEIVED,
	FIELD_BIRTHS,
	FIELD_FAILURES,
	FIELD_TIME,
	FIELD_WAITS_ON,
	FIELD_STATUS,
	FIELD_SPENT,
	FIELD_WALL,
	FIELD_PEAK,
	FIELD_PARENT,
	FIELD_COUNT,
};

enum {
	IN_TREE = 1 << VIEW_TREE,
	IN_PROCESSES = IN_TREE | 1 << VIEW_LIST,
	IN_GROUPS = 1 << VIEW_PROGRAMS | 1 << VIEW_CONTAINERS | 1 << VIEW_USERS | 1 << VIEW_PODS |
		    1 << VIEW_NAMESPACES | 1 << VIEW_UNITS,
	IN_RATES = IN_PROCESSES | IN_GROUPS,
	IN_EXITS = 1 << VIEW_EXITS,
	WIDE_COLUMNS = 120,
	WHOLE_WAIT_NEEDS_COLUMNS = 150,
	WHOLE_WAIT_COLUMNS = 30,
	TREND_NEEDS_COLUMNS = 76,
	NARROW_TREND_FRAMES = 6,
	NAME_COLUMNS = 12, /* the least that the tree's lines leave for the name */
	TREE_LEVEL_LIMIT = 60,
	QUIET_MILLIPERCENT = 50, /* what prints as 0.0 */
	BUSY_MILLIPERCENT = 50000,
	ONE_CORE_MILLIPERCENT = 100000,
};

static const struct field_info {
	const char *heading;
	uint32_t views;
	uint8_t width;	       /* the least; a longer number widens the column */
	uint8_t needs_columns; /* a narrower terminal leaves the column out */
	enum sort sort;	       /* the order that highlights this heading, or SORT_COUNT for none */
	bool is_text;
	enum usage_field
		shows; /* for a column that is simply the rate of one field of the subtree's usage
			*/
} fields[FIELD_COUNT] = {
	[FIELD_ENDED_AT] = { "ENDED", IN_EXITS, 8, 0, SORT_COUNT },
	[FIELD_PID] = { "PID", IN_PROCESSES | IN_EXITS, 5, 0, SORT_PID },
	[FIELD_USER] = { "USER", IN_PROCESSES | IN_EXITS, 8, 100, SORT_COUNT, true },
	[FIELD_STATE] = { "S", IN_PROCESSES, 1, 60, SORT_COUNT, true },
	[FIELD_ALIVE] = { "ALIVE", IN_GROUPS, 5, 0, SORT_COUNT },
	[FIELD_CPU] = { "CPU%", IN_RATES, 5, 0, SORT_CPU },
	[FIELD_TREE] = { "TREE%", IN_TREE, 6, 0, SORT_TREE, .shows = USAGE_CPU_NS },
	[FIELD_WAIT] = { "WAIT%", IN_RATES, 5, 64, SORT_WAIT, .shows = USAGE_RUNQUEUE_NS },
	[FIELD_RSS] = { "RSS", IN_RATES, 5, 46, SORT_RSS },
	[FIELD_IO] = { "IO/s", IN_RATES, 5, 70, SORT_IO },
	[FIELD_READ] = { "READ/s", IN_RATES, 6, WIDE_COLUMNS, SORT_IO, .shows = USAGE_READ_BYTES },
	[FIELD_WRITE] = { "WRITE/s", IN_RATES, 7, WIDE_COLUMNS, SORT_IO,
			  .shows = USAGE_WRITE_BYTES },
	[FIELD_SENT] = { "TX/s", IN_RATES, 5, 56, SORT_NETWORK, .shows = USAGE_NET_SENT_BYTES },
	[FIELD_RECEIVED] = { "RX/s", IN_RATES, 5, 56, SORT_NETWORK,
			     .shows = USAGE_NET_RECEIVED_BYTES },
	[FIELD_BIRTHS] = { "NEW/s", IN_RATES, 5, 56, SORT_BIRTHS },
	[FIELD_FAILURES] = { "FAILED", IN_GROUPS, 6, 76, SORT_COUNT },
	[FIELD_TIME] = { "TIME", IN_PROCESSES, 6, 100, SORT_TIME },
	[FIELD_WAITS_ON] = { "WAITS ON", IN_PROCESSES, 9, 110, SORT_COUNT, true },
	[FIELD_STATUS] = { "STATUS", IN_EXITS, 10, 0, SORT_COUNT, true },
	[FIELD_SPENT] = { "CPU", IN_EXITS, 6, 50, SORT_COUNT },
	[FIELD_WALL] = { "WALL", IN_EXITS, 6, 60, SORT_COUNT },
	[FIELD_PEAK] = { "PEAK", IN_EXITS, 5, 70, SORT_COUNT },
	[FIELD_PARENT] = { "PARENT", IN_EXITS, 9, 80, SORT_COUNT, true },
};

struct cell {
	struct label label;
	enum attribute attr;
};

struct layout {
	const struct screen *screen;
	size_t widths[FIELD_COUNT]; /* 0 leaves the column out */
	size_t trend_frames;
	size_t tree_levels;
	bool has_narrow_tree;
};

static struct cell percent_cell(struct measurement measurement)
{
	return (struct cell){ format_measurement(measurement, UNIT_MILLIPERCENT),
			      measurement.value < QUIET_MILLIPERCENT ? ATTR_DIM :
			      measurement.value < BUSY_MILLIPERCENT  ? ATTR_PLAIN :
								       ATTR_BOLD };
}

static struct cell measurement_cell(struct label label, struct measurement measurement)
{
	return (struct cell){ label, measurement.value ? ATTR_PLAIN : ATTR_DIM };
}

static struct cell size_cell(struct measurement measurement)
{
	return measurement_cell(format_brief_size(measurement), measurement);
}

static struct cell count_cell(uint64_t count, enum attribute attr)
{
	return (struct cell){ format_count(count), count ? attr : ATTR_DIM };
}

/*
 * Returns whether the row's sums are only lower bounds. The cgroup of a lost process is known, so a
 * container's row is complete. In the list, a process's row never includes others.
 */
static bool row_is_partial(const struct screen *screen, const struct row *row)
{
	const enum view view = screen->rows.view;
	const bool is_whole =
		row->node->is_lost || (view_place(view) != PLACE_COUNT && !screen->query.root);

	if (view == VIEW_LIST && row->kind == ROW_PROCESS)
		return row->tree.is_incomplete;
	return row->tree.is_incomplete || frame_is_partial(screen->rows.frame, is_whole);
}

static struct cell rate_cell(const struct screen *screen, const struct row *row, enum field field)
{
	const struct rows *rows = &screen->rows;
	const uint64_t *tree = row->tree.usage.value;
	const enum usage_field shows = fields[field].shows;
	const bool is_lower_bound = row_is_partial(screen, row);
	struct measurement measurement;

	switch (field) {
	case FIELD_CPU:
		return percent_cell(rate_measurement(
			rows, USAGE_CPU_NS, row->own.usage.value[USAGE_CPU_NS],
			row->kind == ROW_PROCESS ? row->own.is_incomplete : is_lower_bound));
	case FIELD_TREE:
	case FIELD_WAIT:
		return percent_cell(rate_measurement(rows, shows, tree[shows], is_lower_bound));
	case FIELD_RSS:
		return size_cell(
			rss_measurement(&row->tree, rows->frame->is_incomplete && is_lower_bound));
	case FIELD_IO:
		return size_cell(rate_measurement(
			rows, USAGE_READ_BYTES,
			saturating_add(tree[USAGE_READ_BYTES], tree[USAGE_WRITE_BYTES]),
			is_lower_bound));
	case FIELD_READ:
	case FIELD_WRITE:
	case FIELD_SENT:
	case FIELD_RECEIVED:
		return size_cell(rate_measurement(rows, shows, tree[shows], is_lower_bound));
	case FIELD_BIRTHS:
		measurement = rate_measurement(rows, USAGE_BIRTHS, row_births(row), is_lower_bound);
		return measurement_cell(format_births(measurement), measurement);
	case FIELD_ALIVE:
		return count_cell(row->tree.living, ATTR_PLAIN);
	case FIELD_FAILURES:
		return count_cell(saturating_add(tree[USAGE_FAILURES], tree[USAGE_OOM_KILLS]),
				  ATTR_BAD);
	default:
		measurement = measurement_of(row->tree.time_ns);
		measurement.is_lower_bound = rows->view == VIEW_TREE && rows->frame->has_lost_cost;
		if (row->kind != ROW_PROCESS)
			return (struct cell){ { "" } };
		return measurement_cell(format_measurement(measurement, UNIT_NS), measurement);
	}
}

static struct cell exit_cell(const struct row *row, enum field field)
{
	const struct listed_exit *exit = row->exit;
	const struct process_node *parent = exit->node->parent;
	struct cell cell = { { "" }, ATTR_DIM };

	switch (field) {
	case FIELD_ENDED_AT:
		return (struct cell){ format_time_of_day(row->exit_unix_ns), ATTR_DIM };
	case FIELD_STATUS:
		return (struct cell){ end_state_text(&exit->end_state),
				      end_state_attr(&exit->end_state) };
	case FIELD_SPENT:
		return measurement_cell(format_measurement(exit->cpu, UNIT_NS), exit->cpu);
	case FIELD_WALL:
		return (struct cell){ format_duration(exit->end_state.exit_info.end_ns -
						      exit->id.start_ns) };
	case FIELD_PEAK:
		return size_cell(exit->peak_rss);
	default:
		if (parent)
			(void)snprintf(cell.label.text, sizeof(cell.label.text), "%s",
				       labels_name(vector_last(&parent->samples)->labels).data);
		return cell;
	}
}

/* In a narrow column, a wait is given by its reason alone. */
static struct cell wait_cell(const struct screen *screen, const struct row *row, enum field field,
			     size_t width)
{
	const struct node_sample *sample =
		row->kind == ROW_PROCESS ? node_sample_at(row->node, screen->query.frame) : NULL;
	struct cell cell = { { "" }, ATTR_DIM };

	if (!sample || !sample->state)
		return cell;
	if (sample->state != 'S')
		cell.attr = sample->state == 'R' ? ATTR_GOOD : ATTR_WARNING;
	if (field == FIELD_STATE)
		cell.label.text[0] = sample->state;
	else if (sample->state != 'R')
		(void)snprintf(cell.label.text, sizeof(cell.label.text), "%s",
			       sample->labels->wait->data);
	if (width < WHOLE_WAIT_COLUMNS)
		cell.label.text[strcspn(cell.label.text, " ")] = '\0';
	return cell;
}

static bool is_about_waits(enum field field)
{
	return field == FIELD_STATE || field == FIELD_WAITS_ON;
}

static struct cell cell_of(const struct screen *screen, const struct row *row, enum field field)
{
	struct cell cell = { { "" }, ATTR_PLAIN };

	if (field == FIELD_USER) {
		if (!row->node->is_lost)
			cell.label = describe_user(screen->history->model, row->labels->uid);
		cell.attr = row->labels->uid ? ATTR_PLAIN : ATTR_DIM;
	} else if (field == FIELD_PID) {
		(void)snprintf(cell.label.text, sizeof(cell.label.text), row_pid(row) ? "%u" : "-",
			       row_pid(row));
	} else {
		cell = row->exit ? exit_cell(row, field) : rate_cell(screen, row, field);
	}
	return cell;
}

/* Chooses the columns and their widths for the rows from screen->scroll up to `end`. */
static struct layout lay_out(const struct screen *screen, const struct canvas *canvas, size_t end)
{
	const size_t columns = canvas_width(canvas);
	struct layout layout = { screen };
	size_t used = 0;
	size_t depth = 0;

	for (enum field field = 0; field < FIELD_COUNT; field++) {
		size_t *width = &layout.widths[field];

		if (!(fields[field].views >> screen->rows.view & 1) ||
		    columns < fields[field].needs_columns ||
		    (fields[field].sort == SORT_NETWORK && !screen_has_network(screen)) ||
		    (field == FIELD_IO && columns >= WIDE_COLUMNS))
			continue;
		if (is_about_waits(field) &&
		    !(screen->history->model->capture.flags & CAPTURE_WAIT_REASONS))
			continue;
		*width = field == FIELD_WAITS_ON && columns >= WHOLE_WAIT_NEEDS_COLUMNS ?
				 WHOLE_WAIT_COLUMNS :
				 fields[field].width;
		for (size_t at = screen->scroll; at < end && !fields[field].is_text; at++) {
			const struct cell cell =
				cell_of(screen, shown_row(&screen->rows, at), field);

			*width = MAX(*width, strlen(cell.label.text));
		}
		used += *width + 1;
	}
	if (screen->rows.view != VIEW_EXITS && !screen->is_batch && columns >= TREND_NEEDS_COLUMNS)
		layout.trend_frames = columns >= WIDE_COLUMNS ? TREND_FRAMES : NARROW_TREND_FRAMES;
	for (size_t at = screen->scroll; at < end; at++)
		depth = MAX(depth, (size_t)shown_row(&screen->rows, at)->depth);
	const size_t room = saturating_sub(columns, used + layout.trend_frames + 1 + NAME_COLUMNS);

	layout.has_narrow_tree = 2 * depth > room;
	layout.tree_levels = MIN(MAX(room, (size_t)4), (size_t)TREE_LEVEL_LIMIT);
	return layout;
}

static void draw_cell(struct canvas *canvas, const struct layout *layout, enum field field,
		      const char *text, enum attribute attr)
{
	if (fields[field].is_text)
		canvas_field(canvas, attr, bytes_of(text), layout->widths[field]);
	else
		canvas_printf(canvas, attr, "%*s", (int)layout->widths[field], text);
}

static void draw_headings(struct canvas *canvas, const struct layout *layout)
{
	static const char *const names[VIEW_COUNT] = {
		[VIEW_PROGRAMS] = "PROGRAM", [VIEW_CONTAINERS] = "CONTAINER", [VIEW_USERS] = "USER",
		[VIEW_PODS] = "POD",	     [VIEW_NAMESPACES] = "NAMESPACE", [VIEW_UNITS] = "UNIT"
	};
	const struct query *query = &layout->screen->query;
	const enum sort sort = query_sort(query);
	const enum attribute sorted = query->view == VIEW_EXITS ? ATTR_HEADING : ATTR_SORTED;

	for (enum field field = 0; field < FIELD_COUNT; field++) {
		if (!layout->widths[field])
			continue;
		draw_cell(canvas, layout, field, fields[field].heading,
			  fields[field].sort == sort ? sorted : ATTR_HEADING);
		canvas_printf(canvas, ATTR_HEADING, " ");
	}
	if (layout->trend_frames)
		canvas_printf(canvas, ATTR_HEADING, "%*s ", (int)layout->trend_frames, "TREND");
	canvas_printf(canvas, sort == SORT_NAME ? sorted : ATTR_HEADING, "%s",
		      names[query->view] ?: "COMMAND");
	if (!layout->screen->is_batch)
		canvas_pad(canvas, ATTR_HEADING, canvas->columns);
	canvas_end_line(canvas);
}

/* Draws the TREND column. Full height is one core, or the row's own peak if that is more. */
static void draw_trend(struct canvas *canvas, const struct row *row, size_t frames)
{
	uint32_t most = ONE_CORE_MILLIPERCENT;

	for (size_t age = 0; age < frames; age++)
		most = MAX(most, row->trend[age]);
	for (size_t age = frames; age-- > 0;)
		canvas_bar_cell(canvas, ATTR_GOOD,
				row->trend[age] < QUIET_MILLIPERCENT ? 0 : row->trend[age], most);
	canvas_printf(canvas, ATTR_PLAIN, " ");
}

/* Draws the lines that join a row to its ancestors. A row too deep for that shows its depth. */
static void draw_tree_lines(struct canvas *canvas, const struct layout *layout,
			    const struct row *row)
{
	size_t levels = row->depth;

	if (levels > layout->tree_levels) {
		const size_t from = canvas->column;

		canvas_printf(canvas, ATTR_DIM, "%u:", row->depth);
		levels = MAX(saturating_sub(layout->tree_levels, canvas->column - from), 1U);
	}
	while (levels--) {
		const bool goes_on = row->tree_lines >> levels & 1;
		const char *upright = goes_on ? canvas_glyph(canvas, "│", "|") : " ";
		const char *branch =
			goes_on ? canvas_glyph(canvas, "├", "|") : canvas_glyph(canvas, "└", "`");

		canvas_printf(canvas, ATTR_DIM, "%s%s", levels ? upright : branch,
			      layout->has_narrow_tree ? "" :
			      levels		      ? " " :
							canvas_glyph(canvas, "─", "-"));
	}
	if (row->is_folded)
		canvas_printf(canvas, ATTR_WARNING, "+");
}

/* Draws the arguments, which scroll sideways while the name before them stays in place. */
static void draw_arguments(struct canvas *canvas, const struct screen *screen,
			   const struct row *row, bool is_brief)
{
	CLEANUP(buffer_done) struct buffer command = { 0 };
	CLEANUP(buffer_done) struct buffer printable = { 0 };
	const size_t name_length = is_brief ? image_name(&row->labels->image).length : 0;

	describe_command(&command, &row->labels->image, is_brief);
	if (!command.failed && command.length > name_length)
		buffer_add_printable(
			&printable,
			(struct bytes){ command.data + name_length, command.length - name_length },
			canvas->is_ascii);
	canvas->text.failed |= command.failed || printable.failed;
	const size_t skipped = utf8_fit(buffer_bytes(&printable), screen->shift_columns).length;

	if (skipped)
		canvas_printf(canvas, ATTR_DIM, " %s", canvas_glyph(canvas, "…", "~"));
	if (skipped < printable.length)
		canvas_text(canvas, row->own.living || row->exit ? ATTR_PLAIN : ATTR_DIM,
			    (struct bytes){ printable.data + skipped, printable.length - skipped });
}

/* Draws the command column of a ROW_JUST_ENDED, such as "cc1 x37 [2 failed]". */
static void draw_brief(struct canvas *canvas, const struct screen *screen, const struct row *row)
{
	const uint64_t *own = row->own.usage.value;

	canvas_text(canvas, ATTR_WARNING, labels_name(row->labels));
	draw_count_if_any(canvas, ATTR_WARNING, canvas_glyph(canvas, " ×", " x"), own[USAGE_EXITS],
			  "");
	draw_count_if_any(canvas, ATTR_ALARM, " [", own[USAGE_OOM_KILLS], " OOM-killed]");
	draw_count_if_any(canvas, ATTR_BAD, " [", own[USAGE_FAILURES], " failed]");
	if (own[USAGE_EXITS] == 1)
		draw_arguments(canvas, screen, row, true);
}

static void draw_command(struct canvas *canvas, const struct screen *screen, const struct row *row)
{
	const bool is_dead = row->kind == ROW_PROCESS && !row->own.living;
	const bool has_failed = row->exit && end_state_is_failure(&row->exit->end_state);
	const bool shows_name = !screen->shows_paths || is_dead;
	const struct bytes title = text_bytes(row->labels->title);

	if (shows_name)
		canvas_text(canvas,
			    is_dead    ? ATTR_DIM :
			    has_failed ? ATTR_BAD :
					 ATTR_ACCENT,
			    labels_name(row->labels));
	else if (title.length)
		canvas_printf(canvas, ATTR_ACCENT, "{%.*s} ", (int)title.length, title.data);
	if (is_dead)
		canvas_printf(canvas, end_state_attr(&row->node->end_state), " [%s]",
			      end_state_text(&row->node->end_state).text);
	draw_arguments(canvas, screen, row, shows_name);
}

static void draw_row(struct canvas *canvas, const struct layout *layout, const struct row *row)
{
	const struct screen *screen = layout->screen;
	struct label storage;

	canvas->is_selected = row == screen_selected(screen);
	for (enum field field = 0; field < FIELD_COUNT; field++) {
		if (!layout->widths[field])
			continue;
		const struct cell cell = is_about_waits(field) ? wait_cell(screen, row, field,
									   layout->widths[field]) :
								 cell_of(screen, row, field);

		draw_cell(canvas, layout, field, cell.label.text, cell.attr);
		canvas_printf(canvas, ATTR_PLAIN, " ");
	}
	if (layout->trend_frames)
		draw_trend(canvas, row, layout->trend_frames);
	draw_tree_lines(canvas, layout, row);
	if (row->kind == ROW_GROUP || row->kind == ROW_CHAIN)
		canvas_text(canvas, row->kind == ROW_GROUP ? ATTR_ACCENT : ATTR_DIM,
			    row_name(&screen->rows, row, &storage));
	else if (row->kind == ROW_JUST_ENDED)
		draw_brief(canvas, screen, row);
	else
		draw_command(canvas, screen, row);
	canvas_end_line(canvas);
}

static void scroll_to_selection(struct screen *screen)
{
	const size_t page_rows = MAX(screen->page_rows, (size_t)1);

	if (screen->has_selection)
		screen->scroll =
			MIN(MAX(screen->scroll, saturating_sub(screen->cursor + 1, page_rows)),
			    screen->cursor);
	screen->scroll = MIN(screen->scroll, saturating_sub(screen->rows.shown.count, page_rows));
}

void draw_table(struct screen *screen, struct canvas *canvas, size_t page_rows)
{
	const struct query *query = &screen->query;

	screen->page_rows = page_rows;
	scroll_to_selection(screen);
	const size_t end =
		screen->scroll + MIN(page_rows, screen->rows.shown.count - screen->scroll);
	const struct layout layout = lay_out(screen, canvas, end);

	draw_headings(canvas, &layout);
	for (size_t at = screen->scroll; at < end; at++)
		draw_row(canvas, &layout, shown_row(&screen->rows, at));
	if (screen->rows.shown.count || screen->is_batch)
		return;
	canvas_printf(canvas, ATTR_DIM, "%s",
		      *query->filter		? "Nothing matches the filter. Esc clears it." :
		      query->wants_failures	? "No process has failed." :
		      query->view == VIEW_EXITS ? "No process has ended." :
						  "No process is in scope.");
	canvas_end_line(canvas);
}
