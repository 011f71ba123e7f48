/* The report for people. It fits one screen, however large the recording. */
#include "base/printable.h"
#include "render/describe.h"
#include "render/report.h"
#include "render/table.h"

enum {
	PROGRAM_LINES = 6,
	EXAMPLE_LINES = 2,
	LABEL_COLUMNS = 13,
	WIDEST_COLUMNS = 100
};

struct page {
	struct output output;
	const struct report *report;
	struct buffer line;
};

static struct label total_of(const struct report *report, enum metric metric)
{
	return format_figure(sum_figure(&report->totals[metric]), metrics[metric].unit);
}

/* Prints the line that has been gathered, behind a label. */
static void print_fact(struct page *page, const char *label, enum style style)
{
	struct output rest = page->output;

	rest.columns -= LABEL_COLUMNS;
	(void)fprintf(
		rest.file, "%*s",
		(int)(LABEL_COLUMNS - output_fitted(&rest, bytes_of(label), LABEL_COLUMNS, style)),
		"");
	output_line(&rest, buffer_bytes(&page->line), STYLE_PLAIN);
	page->line.length = 0;
}

static void print_title(struct page *page)
{
	const struct model *model = page->report->model;
	const struct process *root = page->report->root;
	const struct image *typed = root ? root->image : NULL;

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
	while (typed && typed->previous)
		typed = typed->previous;
	describe_command(&page->line, typed, true);
	print_fact(page, "command", STYLE_BOLD);
}

static void print_times(struct page *page)
{
	const struct report *report = page->report;
	const double cores =
		(double)report->totals[METRIC_CPU].total.value / (double)report->wall_ns;

	buffer_add_string(&page->line, format_duration(report->wall_ns).text);
	if (report->root)
		buffer_printf(&page->line, " (%s)", describe_status(report->root).text);
	print_fact(page, "wall", STYLE_BOLD);
	buffer_printf(&page->line, "%s (user %s, system %s)", total_of(report, METRIC_CPU).text,
		      total_of(report, METRIC_USER).text, total_of(report, METRIC_SYSTEM).text);
	print_fact(page, "CPU", STYLE_BOLD);
	buffer_printf(&page->line, "%.2f of %u CPUs on average; queue wait %s",
		      report->wall_ns ? cores : 0, report->model->capture.cpus,
		      total_of(report, METRIC_RUNQUEUE).text);
	print_fact(page, "parallelism", STYLE_BOLD);
	for (enum metric metric = METRIC_FIRST_STATE; metric_nests(metric); metric++)
		if (report->totals[metric].total.value)
			buffer_printf(&page->line, "%s%s %s", page->line.length ? ", " : "",
				      metrics[metric].name, total_of(report, metric).text);
	if (page->line.length)
		print_fact(page, "threads", STYLE_BOLD);
}

static void print_resources(struct page *page)
{
	const struct report *report = page->report;
	const struct model *model = report->model;

	buffer_printf(&page->line, "storage %s read, %s written; all calls %s, %s",
		      total_of(report, METRIC_READ).text, total_of(report, METRIC_WRITE).text,
		      total_of(report, METRIC_READ_CHARS).text,
		      total_of(report, METRIC_WRITE_CHARS).text);
	print_fact(page, "I/O", STYLE_BOLD);
	buffer_printf(&page->line, "%s peak", format_size(model->peak.rss_bytes).text);
	if (model->peak.members.count > 1)
		buffer_printf(&page->line, " in %s processes (sampled; shared pages count in each)",
			      format_count(model->peak.members.count).text);
	else
		buffer_add_string(&page->line, ", in one process (no sampled sum was larger)");
	print_fact(page, "memory", STYLE_BOLD);
	buffer_printf(&page->line, "%s%s (%s execs)", model_is_short(model) ? ">=" : "",
		      format_count(report->processes).text, format_count(report->execs).text);
	print_fact(page, "processes", STYLE_BOLD);
}

static void add_program(struct table *table, const struct report *report, struct bytes name,
			const struct program_cost *program)
{
	table_text(table, name, STYLE_PLAIN);
	table_number(table, program->processes, UNIT_COUNT);
	table_figure(table, sum_figure(&program->cpu), UNIT_NS);
	table_share(table, program->cpu.total.value, report->totals[METRIC_CPU].total.value);
	table_figure(table, sum_figure(&program->runqueue), UNIT_NS);
	table_figure(table, program->peak_rss, UNIT_BYTES);
}

static int print_programs(struct page *page)
{
	static const struct column columns[] = {
		{ .heading = "PROGRAM", .is_elastic = true },
		{ .heading = "COUNT", .is_number = true, .drop_order = 1 },
		{ .heading = "CPU", .is_number = true },
		{ .heading = "SHARE", .is_number = true, .drop_order = 2 },
		{ .heading = "QUEUE", .is_number = true, .drop_order = 4 },
		{ .heading = "PEAK RSS", .is_number = true, .drop_order = 3 },
	};
	const struct report *report = page->report;
	const size_t count = report->programs.count;
	const size_t named = count > PROGRAM_LINES ? PROGRAM_LINES - 1 : count;
	struct table *table = table_new(&page->output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));
	struct program_cost others = { 0 };
	char label[64];

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++) {
		const struct program_cost *program = &report->programs.items[at];

		if (at < named) {
			add_program(table, report,
				    program->name ? text_bytes(program->name) : image_name(NULL),
				    program);
			continue;
		}
		others.processes += program->processes;
		sum_merge(&others.cpu, &program->cpu);
		sum_merge(&others.runqueue, &program->runqueue);
		if (program->peak_rss.value > others.peak_rss.value)
			others.peak_rss = program->peak_rss;
	}
	(void)snprintf(label, sizeof(label), "(%zu others)", count - named);
	if (named < count)
		add_program(table, report, bytes_of(label), &others);
	return table_finish(table);
}

static void add_example(struct page *page, const struct process *process, const char *status)
{
	buffer_printf(&page->line, "%s, pid %u: ", status, process->id.pid);
	describe_command(&page->line, process->image, true);
}

/* A failure that a parent only passed on says less than the child's, and the last says most. */
static int print_failures(struct page *page)
{
	const struct report *report = page->report;
	const struct spill_totals *lost = &report->model->loss.spill;
	const uint64_t count = report->failed.count + lost->failures + lost->signalled;
	CLEANUP_FREE bool *has_failed_child =
		calloc(report->model->processes.count + 1, sizeof(bool));
	size_t shown = 0;

	if (!has_failed_child)
		return -ENOMEM;
	if (!count)
		return 0;
	buffer_printf(&page->line, "%s process%s%s", format_count(count).text,
		      count == 1 ? "" : "es",
		      count > EXAMPLE_LINES && report->failed.count ? "; the latest:" : "");
	print_fact(page, "failed", STYLE_BAD);
	for (size_t at = report->failed.count; at-- > 0 && shown < EXAMPLE_LINES;) {
		const struct process *process = report->failed.items[at];

		if (process->parent)
			has_failed_child[process->parent->index] = true;
		if (has_failed_child[process->index] && count > EXAMPLE_LINES)
			continue;
		add_example(page, process, describe_status(process).text);
		print_fact(page, "", STYLE_PLAIN);
		shown++;
	}
	return 0;
}

static void print_survivors(struct page *page)
{
	const struct report *report = page->report;
	const size_t count = report->still_running.count;

	if (!count)
		return;
	buffer_printf(&page->line, "%s still running, charged so far", format_count(count).text);
	if (report->root && report->root->outcome.end_ns)
		buffer_add_string(&page->line, " (see --wait-orphans)");
	print_fact(page, "unfinished", STYLE_WARNING);
	for (size_t at = 0; report->root && at < MIN(count, (size_t)EXAMPLE_LINES); at++) {
		const struct process *process = report->still_running.items[at];

		add_example(page, process,
			    format_figure(metric_read(report->model, process, METRIC_CPU), UNIT_NS)
				    .text);
		print_fact(page, "", STYLE_PLAIN);
	}
}

int render_report_text(const struct output *output, const struct report *report)
{
	struct page page = { .output = *output, .report = report };

	page.output.columns = MIN(output->columns, (size_t)WIDEST_COLUMNS);
	print_title(&page);
	print_times(&page);
	print_resources(&page);
	int result = print_failures(&page);

	print_survivors(&page);
	if (result == 0 && report->programs.count) {
		(void)fputc('\n', output->file);
		result = print_programs(&page);
	}
	buffer_done(&page.line);
	return result;
}
