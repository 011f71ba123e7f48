#include "view/history/chart.h"

#include <ctype.h>

enum {
	SUMMARY_STATES = 8
};

/* A cell is one character of the chart, and covers an equal share of the time. */
struct cell {
	bool is_used;
	uint32_t state;
	/* This is the greatest number in the cell, or the time that `state` held in it. */
	long double height;
};

/* This adds up how long a series was in one state. */
struct state_time {
	uint64_t time_ns;
	uint64_t entries;
	/* `cell_ns` is the time spent in the cell with this index. */
	size_t cell;
	uint64_t cell_ns;
	char letter[2];
};

static size_t cell_at(const struct chart *chart, uint64_t time_ns)
{
	const uint64_t cell = scale(saturating_sub(time_ns, chart->start_ns), chart->columns,
				    chart->end_ns - chart->start_ns);

	return MIN(cell, chart->columns - 1);
}

static uint64_t cell_start_ns(const struct chart *chart, size_t cell)
{
	return chart->start_ns + scale(chart->end_ns - chart->start_ns, cell, chart->columns);
}

const char *chart_state_glyph(const struct output *output, uint32_t state)
{
	static const char *const glyphs[][2] = { { "█", "#" }, { "▒", "+" }, { "·", "." },
						 { "D", "D" }, { "T", "T" }, { "?", "?" } };

	return state < ARRAY_SIZE(glyphs) ? glyphs[state][output->is_ascii] : " ";
}

static const char *glyph_of(const struct chart *chart, const struct series *series,
			    const struct state_time *state_times, uint32_t state)
{
	return series->source == SOURCE_THREAD ? chart_state_glyph(chart->output, state) :
						 state_times[state].letter;
}

/* Gives each state the first letter of its name that no earlier state has, or else "*". */
static void choose_letters(const struct series *series, struct state_time *state_times)
{
	static const char wait_letters[WAIT_REASON_COUNT + 1] = {
		[WAIT_NONE] = ' ',	   [WAIT_CHILD] = 'c',	   [WAIT_PIPE] = 'p',
		[WAIT_SOCKET] = 's',	   [WAIT_FILE_LOCK] = 'l', [WAIT_FUTEX] = 'f',
		[WAIT_DISK] = 'd',	   [WAIT_TIMER] = 't',	   [WAIT_POLL] = 'e',
		[WAIT_TERMINAL] = 'y',	   [WAIT_STOPPED] = 'T',   [WAIT_OTHER] = 'o',
		[WAIT_REASON_COUNT] = '?',
	};
	bool is_taken[128] = { 0 };

	if (series->source == SOURCE_WAIT) {
		for (size_t state = 0; state < series->states.count; state++)
			state_times[state].letter[0] = wait_letters[state];
		return;
	}
	for (size_t state = 0; state < series->states.count; state++) {
		const struct bytes name = series->states.items[state].name;

		state_times[state].letter[0] = '*';
		for (size_t at = 0; at < name.length; at++) {
			const uint8_t letter = (uint8_t)name.data[at];

			if (letter < sizeof(is_taken) && isalnum(letter) && !is_taken[letter]) {
				is_taken[letter] = true;
				state_times[state].letter[0] = (char)letter;
				break;
			}
		}
	}
}

/*
 * Adds to the time that a state held in a cell, and returns that time. The cell shows the state
 * with the most. A thread's unknown state outweighs all others, so that a gap is never hidden.
 */
static long double add_time_in_cell(const struct series *series, uint32_t state,
				    struct state_time *state_time, size_t cell, uint64_t time_ns)
{
	state_time->cell_ns = (state_time->cell == cell ? state_time->cell_ns : 0) + time_ns;
	state_time->cell = cell;
	if (series->source == SOURCE_THREAD && state == STATE_UNKNOWN)
		return 0x1p64L;
	return state_time->cell_ns;
}

/* Chooses what each cell shows, and adds up the time in each state. */
static void fill_cells(const struct chart *chart, const struct series *series,
		       struct state_time *state_times, struct cell *cells)
{
	for (size_t at = 0; at < series_count(series); at++) {
		const struct series_entry *entry = series_entry(series, at);
		const uint64_t end_ns = series_entry_end_ns(series, at);
		const size_t last = cell_at(chart, end_ns - (end_ns > entry->time_ns));
		struct state_time *state_time = &state_times[entry->state];

		state_time->time_ns += end_ns - entry->time_ns;
		state_time->entries++;
		for (size_t cell = cell_at(chart, entry->time_ns); cell <= last; cell++) {
			const uint64_t from_ns = MAX(entry->time_ns, cell_start_ns(chart, cell));
			const uint64_t to_ns = MIN(end_ns, cell_start_ns(chart, cell + 1));
			const long double height =
				series->type == SERIES_NUMERIC ?
					entry->number :
					add_time_in_cell(series, entry->state, state_time, cell,
							 saturating_sub(to_ns, from_ns));

			if (!cells[cell].is_used || height > cells[cell].height)
				cells[cell] = (struct cell){ true, entry->state, height };
		}
	}
}

void chart_add_number(struct buffer *out, const struct series *series, long double number)
{
	if (series->source == SOURCE_MARK)
		buffer_add_string(out, format_number(number).text);
	else if (series->source == SOURCE_RSS || series->source == SOURCE_TREE_RSS)
		buffer_add_string(out, format_size((uint64_t)number).text);
	else
		buffer_printf(out, "%.*f%%", number > 0 && number < 10, (double)number);
}

static void summarize_numbers(const struct series *series, struct series_range seen,
			      struct buffer *summary)
{
	const bool is_mark = series->source == SOURCE_MARK;

	if (is_mark && seen.min < seen.max) {
		chart_add_number(summary, series, seen.min);
		buffer_add_string(summary, " to ");
	}
	buffer_add_string(summary, is_mark ? "" : "max ");
	chart_add_number(summary, series, seen.max);
	if (!is_mark) {
		buffer_add_string(summary, series->source == SOURCE_TREE_RSS ? ", sampled" : "");
		return;
	}
	buffer_add_string(summary, series->units.length ? " " : "");
	buffer_add_bytes(summary, series->units);
	if (seen.min < seen.max) {
		buffer_add_string(summary, ", last ");
		chart_add_number(summary, series,
				 series_entry(series, series_count(series) - 1)->number);
	}
}

static void draw_numbers(const struct chart *chart, const struct series *series,
			 const struct cell *cells, struct buffer *line, struct buffer *summary)
{
	static const char *const bars[][2] = { { "▁", "_" }, { "▂", "." }, { "▃", ":" },
					       { "▄", "-" }, { "▅", "=" }, { "▆", "+" },
					       { "▇", "*" }, { "█", "#" } };
	struct series_range seen = { true, series_entry(series, 0)->number,
				     series_entry(series, 0)->number };

	for (size_t at = 1; at < series_count(series); at++) {
		seen.min = MIN(seen.min, series_entry(series, at)->number);
		seen.max = MAX(seen.max, series_entry(series, at)->number);
	}
	struct series_range axis = series->range.is_set ? series->range : seen;

	if (series->source != SOURCE_MARK)
		axis.min = 0;
	if (series->source == SOURCE_CPU || series->source == SOURCE_TREE_CPU)
		axis.max = MAX(axis.max, 100);
	for (const struct cell *cell = cells; cell < cells + chart->columns; cell++) {
		const long double share =
			axis.max > axis.min ? (cell->height - axis.min) / (axis.max - axis.min) : 0;
		const size_t bar = share > 0 ? (size_t)(MIN(share, 1) * 7 + 0.5L) : 0;

		buffer_add_string(line, cell->is_used ? bars[bar][chart->output->is_ascii] : " ");
	}
	summarize_numbers(series, seen, summary);
}

/* Lists the reasons that a thread waited longest for, with their times. It uses up those times. */
static void summarize_waits(const struct series *series, struct state_time *state_times,
			    struct buffer *summary)
{
	for (size_t listed = 0; listed < SUMMARY_STATES; listed++) {
		struct state_time *longest = &state_times[WAIT_NONE + 1];

		for (size_t state = WAIT_NONE + 1; state < series->states.count; state++)
			if (state_times[state].time_ns > longest->time_ns)
				longest = &state_times[state];
		if (!longest->time_ns)
			return;
		buffer_printf(summary, "%s%s=%s %s", listed ? " " : "", longest->letter,
			      series->states.items[longest - state_times].name.data,
			      format_duration(longest->time_ns).text);
		longest->time_ns = 0;
	}
}

static void draw_states(const struct chart *chart, const struct series *series,
			struct state_time *state_times, const struct cell *cells,
			struct buffer *line, struct buffer *summary)
{
	const uint64_t whole_ns = series->end_ns - series_entry(series, 0)->time_ns;
	size_t listed = 0;

	for (const struct cell *cell = cells; cell < cells + chart->columns; cell++)
		buffer_add_string(line, cell->is_used ?
						glyph_of(chart, series, state_times, cell->state) :
						" ");
	if (series->source == SOURCE_WAIT) {
		summarize_waits(series, state_times, summary);
		return;
	}
	for (uint32_t state = 0; state < series->states.count; state++) {
		const uint64_t percent = (scale(state_times[state].time_ns, 200, whole_ns) + 1) / 2;
		const bool is_mark = series->source == SOURCE_MARK;

		if (!state_times[state].entries || (!is_mark && !percent && state != STATE_UNKNOWN))
			continue;
		if (listed++ == SUMMARY_STATES) {
			buffer_add_string(summary, " ...");
			break;
		}
		buffer_printf(summary, "%s%s%s", listed == 1 ? "" : " ",
			      glyph_of(chart, series, state_times, state), is_mark ? "=" : "");
		if (is_mark)
			buffer_add_bytes(summary, series->states.items[state].name);
		buffer_printf(summary, " %u%%", (uint32_t)percent);
	}
}

/* Draws a letter where the process forked, executed or exited, and a line between them. */
static void draw_lifecycle(const struct chart *chart, const struct series *series,
			   const struct cell *cells, struct buffer *line)
{
	const char *events[CHART_COLUMN_LIMIT] = { 0 };

	for (size_t at = 0; at < series_count(series); at++) {
		const struct bytes name = series_state_name(series, at);
		const char **event = &events[cell_at(chart, series_entry(series, at)->time_ns)];

		if (bytes_is(name, "exited"))
			*event = "x";
		else if (bytes_is(name, "exec"))
			*event = "e";
		else if (bytes_is(name, "forked"))
			*event = "f";
	}
	for (size_t cell = 0; cell < chart->columns; cell++) {
		const char *between =
			cells[cell].is_used ? output_glyph(chart->output, "─", "-") : " ";

		buffer_add_string(line, events[cell] ?: between);
	}
}

int chart_draw(const struct chart *chart, const struct series *series, struct buffer *line,
	       struct buffer *summary)
{
	CLEANUP_FREE struct state_time *state_times =
		calloc(series->states.count + 1, sizeof(*state_times));
	struct cell cells[CHART_COLUMN_LIMIT] = { 0 };

	if (!state_times)
		return -ENOMEM;
	if (!series_count(series)) {
		buffer_add_string(summary, "no sample");
		return 0;
	}
	choose_letters(series, state_times);
	fill_cells(chart, series, state_times, cells);
	if (series->type == SERIES_NUMERIC)
		draw_numbers(chart, series, cells, line, summary);
	else if (series->source == SOURCE_LIFECYCLE)
		draw_lifecycle(chart, series, cells, line);
	else
		draw_states(chart, series, state_times, cells, line, summary);
	return line->failed || summary->failed ? -ENOMEM : 0;
}
