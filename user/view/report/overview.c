/* This file prints the first rows of the report: the command, its totals and its failures. */
#include "encode/table.h"
#include "view/describe.h"
#include "view/footprint.h"
#include "view/report/page.h"
#include "view/report/resources.h"

static struct label format_total(const struct report *report, enum metric metric)
{
	return format_measurement(sum_measurement(&report->totals[metric]), metrics[metric].unit);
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

void print_overview(struct page *page)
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
