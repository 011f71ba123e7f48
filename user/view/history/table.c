/* This file prints series for people, a line each, on a shared time axis. */
#include "analysis/lanes.h"
#include "encode/table.h"
#include "view/describe.h"
#include "view/history/chart.h"
#include "view/history/history.h"
#include "view/waits/words.h"

enum {
	WHOLE_NAME_COLUMNS = 150,
	PIPED_CHART_COLUMNS = 60
};

struct page {
	const struct history *history;
	struct chart chart;
	struct table *table;
	struct buffer line;
	struct buffer summary;
	uint64_t rows;
	/*
	 * This has a bit for each series_source that has a row, to choose what the legend explains.
	 */
	uint32_t sources;
};

static struct label format_offset(const struct page *page, uint64_t time_ns)
{
	return format_duration(saturating_sub(time_ns, page->history->tree->model->first_ns));
}

/*
 * Chooses the chart's width and time axis. The axis covers only the subtree's lifetime, which can
 * be a tiny part of the capture.
 */
static struct chart chart_for(const struct output *output, const struct subtree *tree)
{
	struct chart chart = { output, model_start_ns(tree->model), model_end_ns(tree->model),
			       PIPED_CHART_COLUMNS };

	if (output->columns != SIZE_MAX)
		chart.columns = MIN(output->columns / 3, (size_t)CHART_COLUMN_LIMIT);
	if (!tree->root || subtree_is_whole(tree))
		return chart;
	chart.start_ns = chart.end_ns = lifetime_start_ns(tree->model, tree->root);
	VECTOR_FOR_EACH(node, &tree->nodes)
		chart.end_ns = MAX(chart.end_ns, lifetime_end_ns(tree->model, node->process));
	return chart;
}

/* Adds the two cells that name the series and its process or thread. */
static void add_name(struct page *page, const struct series *series)
{
	page->line.length = 0;
	if (page->chart.output->columns < WHOLE_NAME_COLUMNS)
		history_short_name(series, &page->line);
	else
		buffer_add_bytes(&page->line, buffer_bytes(&series->name));
	table_text(page->table, buffer_bytes(&page->line), STYLE_PLAIN);
	if (series->thread && series->thread->tid != series->process->id.pid)
		table_string(page->table, series->thread->name);
	else
		table_text(page->table,
			   series->process ? process_name(series->process) : bytes_of(""),
			   series->source == SOURCE_LIFECYCLE ? STYLE_BOLD : STYLE_DIM);
}

static int add_row(void *context, const struct series *series)
{
	struct page *page = context;

	/* A process that lived between two samples has no RSS to draw. */
	if (!series_count(series) && !page->history->pattern_count)
		return 0;
	add_name(page, series);
	page->line.length = page->summary.length = 0;
	const int result = chart_draw(&page->chart, series, &page->line, &page->summary);

	if (series->source == SOURCE_LIFECYCLE)
		buffer_printf(&page->summary, "%s, %s",
			      format_measurement(metric_read(page->history->tree->model,
							     series->process, METRIC_WALL),
						 UNIT_NS)
				      .text,
			      describe_status(series->process).text);
	if (series->dropped)
		buffer_printf(&page->summary, " (%s dropped)", format_count(series->dropped).text);
	while (page->line.length && page->line.data[page->line.length - 1] == ' ')
		page->line.length--;
	table_text(page->table, buffer_bytes(&page->line), STYLE_PLAIN);
	table_text(page->table, buffer_bytes(&page->summary), STYLE_PLAIN);
	page->rows++;
	page->sources |= 1U << series->source;
	return result;
}

/* Prints every entry of a series. This is done when the user's patterns match only one. */
static int list_entries(void *context, const struct series *series)
{
	static const struct column columns[] = { { "AT", .is_number = true },
						 { "FOR", .is_number = true },
						 { "VALUE", .can_shrink = true } };
	struct page *page = context;
	struct table *table =
		table_new(page->chart.output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < series_count(series); at++) {
		const struct series_entry *entry = series_entry(series, at);
		const uint64_t since_start_ns =
			saturating_sub(entry->time_ns, page->history->tree->model->first_ns);

		table_printf(table, STYLE_PLAIN, "%.6fs", (double)since_start_ns / 1e9);
		table_number(table, series_entry_end_ns(series, at) - entry->time_ns, UNIT_NS);
		page->line.length = 0;
		if (entry->wait_span)
			describe_wait_briefly(&page->line, page->history->tree->model,
					      wait_of_entry(page->history->tree->model, entry));
		else if (series->type == SERIES_ENUM)
			buffer_add_bytes(&page->line, series_state_name(series, at));
		else
			chart_add_number(&page->line, series, entry->number);
		table_text(table, buffer_bytes(&page->line), STYLE_PLAIN);
	}
	return table_finish(table);
}

static void print_legend(struct page *page)
{
	static const char *const meanings[] = { "running",	   "runnable", "sleeping",
						"uninterruptible", "stopped",  "lost" };
	const struct output *output = page->chart.output;
	const struct subtree *tree = page->history->tree;
	struct buffer *text = &page->line;
	size_t shown = 0;

	text->length = 0;
	if (page->sources >> SOURCE_LIFECYCLE & 1)
		buffer_add_string(text, "Processes: f fork, e exec, x exit. ");
	for (uint32_t state = 0; page->sources >> SOURCE_THREAD & 1 && state <= STATE_UNKNOWN;
	     state++)
		buffer_printf(text, "%s%s %s%s",
			      state ? "" : "Threads: ", chart_state_glyph(output, state),
			      meanings[state], state == STATE_UNKNOWN ? ". " : ", ");
	if (page->sources >> SOURCE_TREE_RSS & 1)
		buffer_add_string(text, "Summed RSS counts shared pages once for each process. ");
	if (!page->history->pattern_count && !(tree->model->capture.flags & CAPTURE_STATES))
		buffer_add_string(text, "Record with --states to see each thread's states. ");
	for (size_t at = 0; at < tree->model->processes.count; at++)
		shown += page->history->is_shown[at];
	if (shown < tree->nodes.count)
		buffer_printf(text,
			      "These are the %s of %s processes that used most CPU; --top, --root "
			      "and --name choose others. ",
			      format_count(shown).text, format_count(tree->nodes.count).text);
	if (!text->length)
		return;
	text->length--;
	(void)fputc('\n', output->file);
	output_paragraph(output, buffer_string(text), STYLE_DIM);
}

static int print_page(struct page *page)
{
	const struct label from = format_offset(page, page->chart.start_ns);
	const struct label to = format_offset(page, page->chart.end_ns);
	char axis[CHART_COLUMN_LIMIT + 2 * sizeof(struct label)];
	const struct column columns[] = { { "RECORDER", .can_shrink = true },
					  { "OF", .can_shrink = true },
					  { axis },
					  { "SUMMARY", .can_shrink = true } };

	(void)snprintf(axis, sizeof(axis), "%s %*s", from.text,
		       (int)saturating_sub(page->chart.columns, strlen(from.text) + 1), to.text);
	page->table = table_new(page->chart.output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));
	if (!page->table)
		return -ENOMEM;
	int result = history_visit(page->history, (struct series_visitor){ add_row, page });

	if (table_finish(page->table) < 0)
		result = -ENOMEM;
	if (result == 0 && page->rows == 1 && page->history->pattern_count) {
		(void)fputc('\n', page->chart.output->file);
		result =
			history_visit(page->history, (struct series_visitor){ list_entries, page });
	}
	print_legend(page);
	return page->line.failed ? -ENOMEM : result;
}

int render_history_table(const struct output *output, const struct history *history)
{
	struct page page = { history, chart_for(output, history->tree) };
	const int result = print_page(&page);

	buffer_done(&page.line);
	buffer_done(&page.summary);
	return result;
}
