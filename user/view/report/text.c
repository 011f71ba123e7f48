/*
 * This file prints the report for people. It has three forms: one that fits on a screen however
 * large the recording is, a full one, and Markdown.
 */
#include "base/printable.h"
#include "encode/escape.h"
#include "encode/table.h"
#include "view/describe.h"
#include "view/footprint.h"
#include "view/graph/graph.h"
#include "view/loss.h"
#include "view/report/blocked.h"
#include "view/report/report.h"
#include "view/report/resources.h"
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
	LABEL_COLUMNS = 14,
	WIDEST_COLUMNS = 100
};

/*
 * This is the report while it is printed. Functions named add_* append to `line`, and those named
 * print_* write it out and empty it.
 */
struct page {
	struct output output;
	const struct report *report;
	enum format format;
	bool is_full;
	/* Each list of processes may take this many lines. */
	size_t examples;
	/* A finding's chain of waits may take this many. */
	size_t chain_lines;
	/* This counts the lines that were printed so far. */
	size_t lines;
	struct buffer line;
};

static struct label format_total(const struct report *report, enum metric metric)
{
	return format_measurement(sum_measurement(&report->totals[metric]), metrics[metric].unit);
}

/* Prints the label, padded to `columns`, and then the pending line. */
static void print_labelled(struct page *page, const char *label, size_t columns, enum style style,
			   enum style text_style)
{
	struct output text_output = page->output;

	text_output.columns -= columns;
	(void)fprintf(text_output.file, "%*s",
		      (int)(columns - output_fitted(&text_output, bytes_of(label), columns, style)),
		      "");
	output_line(&text_output, buffer_bytes(&page->line), text_style);
	page->line.length = 0;
	page->lines++;
}

/* Prints the pending line, escaped, between two pieces of markup. */
static void print_markdown(struct page *page, const char *before, const char *after)
{
	CLEANUP(buffer_done) struct buffer escaped = { 0 };

	escape_markdown(&escaped, buffer_bytes(&page->line));
	(void)fprintf(page->output.file, "%s%s%s", before, buffer_string(&escaped), after);
	page->line.failed |= escaped.failed;
	page->line.length = 0;
}

/* Prints the pending line as a labelled row of the overview at the top of the report. */
static void print_fact(struct page *page, const char *label, enum style style)
{
	if (page->format != FORMAT_MARKDOWN) {
		print_labelled(page, label, LABEL_COLUMNS, style, STYLE_PLAIN);
		return;
	}
	(void)fprintf(page->output.file, "| %s ", label);
	print_markdown(page, "| ", page->lines++ ? " |\n" : " |\n| --- | --- |\n");
}

/* Prints the command as the user typed it or, if there is none, what was captured. */
static void print_title(struct page *page)
{
	const struct model *model = page->report->model;
	const struct process *root = page->report->root;
	const struct image *first_image = root ? root->image : NULL;

	if (!root) {
		buffer_printf(&page->line, "%s on %s, from %s",
			      model->capture.scope && model->capture.scope->length ?
				      model->capture.scope->data :
				      "recording",
			      model->capture.host ? model->capture.host->data : "an unknown host",
			      format_wall_time(model_unix_ns(model, model_start_ns(model))).text);
		print_fact(page, "capture", STYLE_BOLD);
		return;
	}
	while (first_image && first_image->previous)
		first_image = first_image->previous;
	describe_command(&page->line, first_image, true);
	print_fact(page, "command", STYLE_BOLD);
}

static void print_times(struct page *page)
{
	const struct report *report = page->report;

	buffer_add_string(&page->line, format_duration(report->wall_ns).text);
	if (report->root)
		buffer_printf(&page->line, " (%s)", describe_status(report->root).text);
	print_fact(page, "wall", STYLE_BOLD);
	buffer_printf(&page->line, "%s (user %s, system %s)", format_total(report, METRIC_CPU).text,
		      format_total(report, METRIC_USER).text,
		      format_total(report, METRIC_SYSTEM).text);
	print_fact(page, "CPU", STYLE_BOLD);
	describe_parallelism(&page->line, report);
	print_fact(page, "parallelism", STYLE_BOLD);
	for (enum metric metric = METRIC_FIRST_STATE; metric_is_summable(metric); metric++)
		if (report->totals[metric].total.value)
			buffer_printf(&page->line, "%s%s %s", page->line.length ? ", " : "",
				      metrics[metric].name, format_total(report, metric).text);
	if (page->line.length)
		print_fact(page, "threads", STYLE_BOLD);
}

static uint64_t count_failed(const struct report *report)
{
	const struct lost_totals *lost = &report->model->loss.lost;

	return saturating_add(report->failed.count,
			      saturating_add(lost->failures, lost->signalled));
}

static bool has_succeeded(const struct report *report)
{
	return report->root && process_exit_code(report->root) == 0;
}

static void print_resources(struct page *page)
{
	const struct report *report = page->report;
	const struct model *model = report->model;

	buffer_printf(&page->line, "storage %s read, %s written",
		      format_total(report, METRIC_READ).text,
		      format_total(report, METRIC_WRITE).text);
	if (report->totals[METRIC_CANCELLED_WRITE].total.value)
		buffer_printf(&page->line, " (%s cancelled)",
			      format_total(report, METRIC_CANCELLED_WRITE).text);
	buffer_printf(&page->line, "; all calls %s, %s",
		      format_total(report, METRIC_READ_CHARS).text,
		      format_total(report, METRIC_WRITE_CHARS).text);
	print_fact(page, "I/O", STYLE_BOLD);
	if (model->capture.flags & CAPTURE_NETWORK) {
		describe_network(&page->line, report);
		print_fact(page, "network", STYLE_BOLD);
	}
	describe_memory(&page->line, model);
	print_fact(page, "memory", STYLE_BOLD);
	buffer_printf(&page->line, "%s%s (%s exec%s)", model_is_incomplete(model) ? ">=" : "",
		      format_count(report->processes).text, format_count(report->execs).text,
		      report->execs == 1 ? "" : "s");
	if (has_succeeded(report) && count_failed(report))
		buffer_printf(&page->line, "; the command tolerated %s non-zero status%s",
			      format_count(count_failed(report)).text,
			      count_failed(report) == 1 ? "" : "es");
	print_fact(page, "processes", STYLE_BOLD);
}

/* Names a process on the pending line. This is used when there is no room for a line of its own. */
static void add_inline_example(struct page *page, const struct process *process)
{
	buffer_add_string(&page->line, "; such as ");
	buffer_add_bytes(&page->line, program_label(process));
	buffer_printf(&page->line, " (pid %u)", process->id.pid);
}

static void add_example(struct page *page, const struct process *process, const char *status)
{
	buffer_printf(&page->line, "%s, pid %u: ", status, process->id.pid);
	describe_step(&page->line, &page->report->steps, process, WIDEST_COLUMNS);
}

/* Prints the pending line, and then as many of the processes as there is room for. */
static void print_failed(struct page *page, const char *label, enum style style,
			 const struct process *const *processes, size_t count)
{
	if (count && !page->examples)
		add_inline_example(page, processes[0]);
	print_fact(page, label, style);
	for (size_t at = 0; at < MIN(count, page->examples); at++) {
		add_example(page, processes[at], describe_status(processes[at]).text);
		print_fact(page, "", STYLE_PLAIN);
	}
}

/*
 * Prints what failed. Failures that the command survived are normal in a build, so only the full
 * report lists them.
 */
static void print_failures(struct page *page)
{
	const struct report *report = page->report;
	const struct failures *failures = &report->failures;
	const size_t causes = failures->causes.count;
	const size_t others = failures->others.count;
	const uint64_t count = count_failed(report);

	if (causes) {
		/* A recording does not show which errors make ignored, so this claims no cause. */
		buffer_printf(&page->line, "%s step%s failed, and then the command did",
			      format_count(causes).text, causes == 1 ? "" : "s");
		print_failed(page, "failed", STYLE_BAD, failures->causes.items, causes);
	}
	if (causes || has_succeeded(report)) {
		if (!page->is_full || !others)
			return;
		buffer_printf(&page->line, "%s failure%s after which the command went on",
			      format_count(others).text, others == 1 ? "" : "s");
		print_failed(page, "tolerated", STYLE_BOLD, failures->others.items, others);
	} else if (report->root && process_failed(report->root)) {
		buffer_add_string(&page->line, "the command itself");
		if (others)
			buffer_printf(&page->line, ", which went on after %s other failure%s",
				      format_count(others).text, others == 1 ? "" : "s");
		print_failed(page, "failed", STYLE_BAD, failures->others.items, others);
	} else if (count) {
		buffer_printf(&page->line, "%s process%s%s", format_count(count).text,
			      count == 1 ? "" : "es",
			      page->examples && others > page->examples ? "; the latest:" : "");
		print_failed(page, "failed", STYLE_BAD, failures->others.items, others);
	}
}

static int costlier_first(const void *left, const void *right)
{
	const struct process *a = *(const struct process *const *)left;
	const struct process *b = *(const struct process *const *)right;

	return COMPARE(process_cost(b, COUNTER_CPU_NS), process_cost(a, COUNTER_CPU_NS)) ?:
		       COMPARE(a->index, b->index);
}

/* Prints the costliest of the processes that were still running when the capture ended. */
static void print_unfinished(struct page *page)
{
	const struct report *report = page->report;
	const size_t count = report->still_running.count;
	CLEANUP_FREE const struct process **sorted = calloc(count + 1, sizeof(void *));

	page->line.failed |= !sorted;
	if (!count || !sorted)
		return;
	memcpy(sorted, report->still_running.items, count * sizeof(void *));
	qsort(sorted, count, sizeof(void *), costlier_first);
	buffer_printf(&page->line, "%s still running, charged so far", format_count(count).text);
	if (report->root && !page->examples)
		add_inline_example(page, sorted[0]);
	else if (report->root && report->root->exit_info.end_ns &&
		 !text_bytes(report->model->capture.scope).length &&
		 !(report->model->capture.flags & CAPTURE_WAITS_FOR_ORPHANS))
		buffer_add_string(&page->line, " (see --wait-orphans)");
	print_fact(page, "unfinished", STYLE_WARNING);
	for (size_t at = 0; report->root && at < MIN(count, page->examples); at++) {
		const struct process *process = sorted[at];

		add_example(
			page, process,
			format_measurement(metric_read(report->model, process, METRIC_CPU), UNIT_NS)
				.text);
		print_fact(page, "", STYLE_PLAIN);
	}
}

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

static void page_done(struct page *page)
{
	buffer_done(&page->line);
}

static void print_facts(struct page *page)
{
	print_title(page);
	if (page->report->model->capture.flags & CAPTURE_WAIT4_ONLY) {
		buffer_add_string(&page->line, "wait4 only: one row, without orphans and daemons");
		print_fact(page, "source", STYLE_WARNING);
	}
	print_times(page);
	print_resources(page);
	print_failures(page);
	print_unfinished(page);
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
	print_facts(&page);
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

	print_facts(&page);
	print_path_summary(&page);
	print_findings(&page, SIZE_MAX);
	return print_tables(&page);
}

int render_report_markdown(const struct output *output, const struct report *report)
{
	CLEANUP(page_done)
	struct page page = { .output = *output, .report = report, .format = FORMAT_MARKDOWN };

	(void)fputs("## ptally report\n\n", output->file);
	print_facts(&page);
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
