/*
 * This file prints the report for people. It has three forms: one that fits on a screen however
 * large the recording is, a full one, and Markdown.
 */
#include "base/printable.h"
#include "encode/table.h"
#include "view/describe.h"
#include "view/graph/graph.h"
#include "view/loss.h"
#include "view/report/blocked.h"
#include "view/report/page.h"
#include "view/simulate/simulate.h"

enum {
	SCREEN_LINES = 24,
	PROGRAM_LINES = 6,
	FEWEST_PROGRAM_LINES = 3,
	/* A table begins with a blank line and its heading. */
	TABLE_TOP_LINES = 2,
	FINDING_LINES = 2,
	CHAIN_LINES = 4,
	EXAMPLE_LINES = 2,
	LONG_TABLE_LINES = 10,
	BRIEF_STEPS = 3,
	STAKE_COLUMNS = 10,
};

static void add_step(struct page *page, const uint32_t *steps, size_t count, size_t at)
{
	const struct graph *graph = &page->report->graph;

	describe_listed_step(&page->line, graph, steps, count, at, true);
	buffer_printf(&page->line, " (%s)",
		      format_duration(graph->nodes.items[steps[at]].own_ns).text);
}

static void add_longest_steps(struct page *page, size_t limit)
{
	uint32_t steps[BRIEF_STEPS];
	const size_t count = graph_longest_steps(&page->report->graph, steps, limit);

	for (size_t at = 0; at < count; at++) {
		buffer_add_string(&page->line, at ? ", " : "");
		add_step(page, steps, count, at);
	}
}

/* Appends the longest steps of the critical path, with "..." wherever others are left out. */
static void add_path(struct page *page, size_t limit)
{
	const struct graph *graph = &page->report->graph;
	uint32_t steps[BRIEF_STEPS];
	const size_t count = graph_longest_on_path(graph, steps, limit);
	bool was_shown = true;

	for (size_t place = 0, at = 0; place < graph->path.count; place++) {
		const bool is_shown = at < count && graph->path.items[place] == steps[at];

		if (place && (is_shown || was_shown))
			buffer_add_string(&page->line, " > ");
		if (is_shown)
			add_step(page, steps, count, at++);
		else if (was_shown)
			buffer_add_string(&page->line, "...");
		was_shown = is_shown;
	}
}

static void add_programs(struct page *page, size_t limit)
{
	const struct report *report = page->report;

	for (size_t at = 0; at < MIN(limit + 1, report->programs.count); at++) {
		const struct program_cost *program = &report->programs.items[at];

		buffer_add_string(&page->line, at ? ", " : "");
		buffer_add_bytes(&page->line, process_name(program->first));
		buffer_printf(&page->line, " %s",
			      format_share(program->cpu.total.value,
					   report->totals[METRIC_CPU].total.value)
				      .text);
	}
	buffer_add_string(&page->line, " of the CPU time");
}

/* Prints a line with as many items as fit. `add` appends about as many as it is told. */
static void print_fitting(struct page *page, const char *label, void (*add)(struct page *, size_t))
{
	for (size_t limit = BRIEF_STEPS; limit; limit--) {
		page->line.length = 0;
		add(page, limit);
		if (page->line.length + LABEL_COLUMNS <= page->output.columns)
			break;
	}
	print_fact(page, label, STYLE_BOLD);
}

/* The brief report of a build ends with its longest steps, and any other with its programs. */
static bool leads_with_steps(const struct report *report)
{
	return report->graph.step_count > 1 && report->steps.all.count > 1;
}

static void print_path_summary(struct page *page)
{
	const struct graph *graph = &page->report->graph;

	if (!graph->path.count || page->report->processes < 2)
		return;
	describe_span(&page->line, graph);
	print_fact(page, "critical path", STYLE_BOLD);
	if (!graph_knows_path(graph)) {
		buffer_add_string(&page->line, FILES_ADVICE);
		print_fact(page, "", STYLE_PLAIN);
	} else if (!page->is_full && page->format != FORMAT_MARKDOWN) {
		print_fitting(page, "", add_path);
	}
	if (is_worth_forecasting(graph)) {
		describe_scaling(&page->line, graph);
		print_fact(page, "predicted", STYLE_BOLD);
	}
}

static void print_steps(struct page *page)
{
	if (!leads_with_steps(page->report) && page->report->graph.step_count > 1)
		print_fitting(page, "longest", add_longest_steps);
	print_path_summary(page);
	if (leads_with_steps(page->report))
		print_fitting(page, "programs", add_programs);
}

static struct label format_time_at_stake(const struct finding *finding)
{
	const struct measurement stake = { .value = finding->stake_ns, .is_estimate = true };

	return finding->stake_ns ? format_measurement(stake, UNIT_NS) : (struct label){ "-" };
}

/* Appends the finding and its remedy, if it has one. */
static void add_advice(struct page *page, const struct finding *finding)
{
	describe_finding(&page->line, page->report, finding);
	buffer_add_char(&page->line, ' ');
	describe_remedy(&page->line, page->report, finding);
	if (page->line.length && page->line.data[page->line.length - 1] == ' ')
		page->line.length--;
}

static size_t count_wrapped_lines(struct bytes text, size_t columns)
{
	size_t count = 0;

	for (; text.length; count++)
		output_take_line(&text, columns);
	return count;
}

/* Puts as many links of the chain of waits into `text` as fit. Returns the lines they take. */
static size_t fit_chain(struct page *page, struct buffer *text, size_t line_limit)
{
	const size_t columns = page->output.columns - STAKE_COLUMNS;
	size_t lines = 0;

	for (size_t links = WHOLE_CHAIN_LINKS; links >= 2; links--) {
		describe_blockage_chain(&page->line, page->report, links);
		text->length = 0;
		buffer_add_printable(text, buffer_bytes(&page->line), page->output.is_ascii);
		page->line.length = 0;
		lines = count_wrapped_lines(buffer_bytes(text), columns);
		if (lines <= line_limit)
			break;
	}
	page->line.failed |= text->failed;
	return MIN(lines, line_limit);
}

static void print_chain(struct page *page, size_t line_limit)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	size_t lines = fit_chain(page, &text, line_limit);

	for (struct bytes rest = buffer_bytes(&text); lines; lines--) {
		buffer_add_bytes(
			&page->line,
			lines == 1 ? rest :
				     output_take_line(&rest, page->output.columns - STAKE_COLUMNS));
		print_labelled(page, "", STAKE_COLUMNS, STYLE_PLAIN, STYLE_PLAIN);
	}
}

/*
 * Prints a finding and its evidence. In full, each piece of evidence gets a line. Otherwise, as
 * many as fit share one line.
 */
static void print_finding(struct page *page, const struct finding *finding, bool is_full)
{
	add_advice(page, finding);
	print_labelled(page, format_time_at_stake(finding).text, STAKE_COLUMNS,
		       finding->kind <= FINDING_FAILED || finding->kind == FINDING_RACE ?
			       STYLE_BAD :
			       STYLE_WARNING,
		       STYLE_BOLD);
	if (finding_has_chain(page->report, finding)) {
		print_chain(page, is_full ? SIZE_MAX : page->chain_lines);
		return;
	}
	for (size_t at = 0; at < finding->evidence_count; at++) {
		const size_t kept = page->line.length;

		buffer_add_string(&page->line, kept ? ", " : "");
		describe_evidence(&page->line, page->report, finding, at);
		if (kept && page->line.length + STAKE_COLUMNS > page->output.columns) {
			page->line.length = kept;
			break;
		}
		if (is_full)
			print_labelled(page, "", STAKE_COLUMNS, STYLE_PLAIN, STYLE_PLAIN);
	}
	if (page->line.length)
		print_labelled(page, "", STAKE_COLUMNS, STYLE_PLAIN, STYLE_PLAIN);
}

static void print_findings(struct page *page, size_t limit)
{
	const struct findings *findings = &page->report->findings;

	if (!findings->count)
		return;
	(void)fputc('\n', page->output.file);
	page->lines++;
	buffer_add_string(&page->line, "FINDING");
	if (findings->count > limit)
		buffer_printf(&page->line, " (%zu more in 'ptally report --full')",
			      findings->count - limit);
	print_labelled(page, "AT STAKE", STAKE_COLUMNS, STYLE_BOLD, STYLE_BOLD);
	for (size_t at = 0; at < MIN(findings->count, limit); at++)
		print_finding(page, &findings->items[at], limit == SIZE_MAX);
}

/* Returns how many findings fit in that many lines. A chain of waits may take the place of some. */
static size_t fit_findings(struct page *page, size_t lines)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	const struct findings *findings = &page->report->findings;
	size_t count = 0;

	for (; count < findings->count && lines >= FINDING_LINES; count++) {
		if (!finding_has_chain(page->report, &findings->items[count])) {
			lines -= FINDING_LINES;
			continue;
		}
		page->chain_lines = fit_chain(page, &text, MIN(lines - 1, (size_t)CHAIN_LINES));
		lines -= 1 + page->chain_lines;
	}
	return count;
}

int render_report_text(const struct output *output, const struct report *report)
{
	const size_t findings = report->findings.count;
	CLEANUP(page_done)
	struct page page = {
		.output = *output,
		.report = report,
		.examples = saturating_sub(EXAMPLE_LINES, findings / 2 + (findings > 0)),
	};

	page.output.columns = MIN(output->columns, (size_t)WIDEST_COLUMNS);
	print_overview(&page);
	print_steps(&page);
	print_findings(&page, fit_findings(&page, SCREEN_LINES - page.lines - TABLE_TOP_LINES -
							  TABLE_TOP_LINES - FEWEST_PROGRAM_LINES));
	if (page.line.failed)
		return -ENOMEM;
	if (!report->programs.count)
		return 0;
	(void)fputc('\n', output->file);
	const size_t rows = MIN(SCREEN_LINES - page.lines - TABLE_TOP_LINES, (size_t)PROGRAM_LINES);
	uint32_t steps[PROGRAM_LINES];

	if (!leads_with_steps(report))
		return render_programs(&page.output, FORMAT_TABLE, report, rows);
	return render_steps(&page.output, FORMAT_TABLE, report, steps,
			    graph_longest_steps(&report->graph, steps, rows));
}

static void print_heading(struct page *page, const char *heading)
{
	if (page->format == FORMAT_MARKDOWN) {
		(void)fprintf(page->output.file, "\n### %s\n\n", heading);
		return;
	}
	(void)fputc('\n', page->output.file);
	output_line(&page->output, bytes_of(heading), STYLE_BOLD);
}

/* Markdown shows only the longest steps of the path, because CI services cut off a long summary. */
static int print_path_table(struct page *page)
{
	const struct graph *graph = &page->report->graph;
	const bool is_cut = page->format == FORMAT_MARKDOWN && graph->path.count > LONG_TABLE_LINES;
	uint32_t steps[LONG_TABLE_LINES];

	buffer_add_string(&page->line,
			  graph->has_files ? "Critical path" : "Critical path (inferred)");
	if (is_cut)
		buffer_printf(&page->line, ": the longest of %s steps",
			      format_count(graph->path.count).text);
	print_heading(page, buffer_string(&page->line));
	return render_steps(
		&page->output, page->format, page->report, is_cut ? steps : graph->path.items,
		is_cut ? graph_longest_on_path(graph, steps, LONG_TABLE_LINES) : graph->path.count);
}

/* Prints the critical path, the longest steps and the programs. */
static int print_tables(struct page *page)
{
	const struct report *report = page->report;
	const struct graph *graph = &report->graph;
	uint32_t steps[LONG_TABLE_LINES];
	int result = page->line.failed ? -ENOMEM : 0;

	if (result == 0 && graph->path.count && graph_knows_path(graph))
		result = print_path_table(page);
	if (result == 0 && graph->step_count > 1) {
		print_heading(page, "Longest steps");
		result = render_steps(&page->output, page->format, report, steps,
				      graph_longest_steps(graph, steps, LONG_TABLE_LINES));
	}
	if (result < 0 || !report->programs.count)
		return result;
	print_heading(page, "Programs");
	return render_programs(&page->output, page->format, report,
			       page->format == FORMAT_MARKDOWN ? LONG_TABLE_LINES : SIZE_MAX);
}

int render_report_full(const struct output *output, const struct report *report)
{
	CLEANUP(page_done)
	struct page page = {
		.output = *output, .report = report, .is_full = true, .examples = LONG_TABLE_LINES
	};

	print_overview(&page);
	print_path_summary(&page);
	print_findings(&page, SIZE_MAX);
	return print_tables(&page);
}

int render_report_markdown(const struct output *output, const struct report *report)
{
	CLEANUP(page_done)
	struct page page = { .output = *output, .report = report, .format = FORMAT_MARKDOWN };

	(void)fputs("## ptally report\n\n", output->file);
	print_overview(&page);
	print_path_summary(&page);
	describe_loss(&page.line, report->model);
	for (size_t at = 0; at < page.line.length; at++)
		if (page.line.data[at] == '\n')
			page.line.data[at] = at + 1 < page.line.length ? ' ' : '.';
	if (page.line.length)
		print_fact(&page, "loss", STYLE_WARNING);
	print_heading(&page, "Findings");
	if (!report->findings.count)
		(void)fputs("None.\n", output->file);
	for (size_t at = 0; at < report->findings.count; at++) {
		const struct finding *finding = &report->findings.items[at];

		(void)fputs("- ", output->file);
		if (finding->stake_ns)
			(void)fprintf(output->file, "**About %s at stake.** ",
				      format_duration(finding->stake_ns).text);
		add_advice(&page, finding);
		print_markdown(&page, "", "\n");
		for (size_t evidence = 0; evidence < finding->evidence_count; evidence++) {
			/* The tag keeps a name from starting a list or a heading of its own. */
			describe_evidence(&page.line, report, finding, evidence);
			print_markdown(&page, "  - <code>", "</code>\n");
		}
	}
	return print_tables(&page);
}
