/* Writes the top level of the page's data: the summary, the findings and the metrics. */
#include "export/html/data.h"

#include "base/printable.h"
#include "view/describe.h"
#include "view/footprint.h"
#include "view/json_model.h"
#include "view/loss.h"
#include "view/report/report.h"

void page_text(struct page_writer *writer, const char *key, struct bytes text)
{
	writer->printable.length = 0;
	buffer_add_printable(&writer->printable, text, false);
	json_text(&writer->json, key, buffer_string(&writer->printable));
}

void page_flush_text(struct page_writer *writer, const char *key)
{
	page_text(writer, key, buffer_bytes(&writer->pending_text));
	writer->pending_text.length = 0;
}

void page_time(struct page_writer *writer, const char *key, uint64_t time_ns)
{
	const uint64_t offset_ns = saturating_sub(time_ns, writer->report.start_ns);

	json_u64(&writer->json, key, MIN(offset_ns, writer->report.wall_ns));
}

static void write_measurement(struct json *json, const char *key, struct measurement measurement)
{
	json_begin_object(json, key);
	json_measurement(json, "value", measurement, UNIT_COUNT);
	json_bool(json, "isBound", measurement.is_lower_bound);
	json_bool(json, "isEstimate", measurement.is_estimate);
	json_end_object(json);
}

/* Writes what was recorded, where and when, and how the command ended. */
static void write_origin(struct page_writer *writer)
{
	const struct capture_facts *capture = &writer->model->capture;
	const struct process *root = writer->report.root;
	const struct image *first_image = root ? root->image : NULL;
	const uint64_t unix_ns = model_unix_ns(writer->model, model_start_ns(writer->model));
	struct json *json = &writer->json;

	/* The title is the command as it was typed, before any later exec. */
	while (first_image && first_image->previous)
		first_image = first_image->previous;
	if (root)
		describe_command(&writer->pending_text, first_image, true);
	else
		buffer_printf(&writer->pending_text, "ptally record %s",
			      capture->scope ? capture->scope->data : "");
	page_flush_text(writer, "title");
	json_text(json, "outcome", root ? describe_status(root).text : "");
	json_bool(json, "hasFailed", root && process_failed(root));
	page_text(writer, "host", text_bytes(capture->host));
	page_text(writer, "kernel", text_bytes(capture->kernel));
	json_text(json, "started", writer->model->has_start ? format_wall_time(unix_ns).text : "");
	json_u64(json, "cpus", model_whole_cpus(writer->model));
}

static void write_headlines(struct page_writer *writer)
{
	const struct report *report = &writer->report;
	const struct model *model = writer->model;
	const struct lost_totals *lost = &model->loss.lost;
	struct json *json = &writer->json;

	json_u64(json, "wall", report->wall_ns);
	write_measurement(json, "processTotal",
			  (struct measurement){ report->processes,
						.is_lower_bound = model_is_incomplete(model) });
	json_u64(json, "lostProcesses", lost->processes);
	json_u64(json, "failures",
		 saturating_add(report->failed.count,
				saturating_add(lost->failures, lost->signalled)));
	json_u64(json, "unfinished", report->still_running.count);
	json_footprint(json, model);
	json_begin_object(json, "memoryPeak");
	json_u64(json, "bytes", model->peak.rss_bytes);
	json_u64(json, "processes", model->peak.members.count);
	json_end_object(json);
}

static void write_warnings(struct page_writer *writer)
{
	const struct model *model = writer->model;

	describe_loss(&writer->pending_text, model);
	if (!model->has_end && model->until_ns > model->last_ns)
		buffer_add_string(&writer->pending_text,
				  "the recording stops before the capture's end, so "
				  "what was running then has lower bounds\n");
	struct bytes lines = buffer_bytes(&writer->pending_text);

	json_begin_array(&writer->json, "warnings");
	for (struct bytes line; bytes_split(&lines, '\n', &line);)
		page_text(writer, NULL, line);
	json_end_array(&writer->json);
	writer->pending_text.length = 0;
	json_bool(&writer->json, "isWindow", model->since_ns || model->until_ns != UINT64_MAX);
	json_u64(&writer->json, "windowStart",
		 saturating_sub(model->since_ns, model->capture.start_ns));
}

static void write_finding(struct page_writer *writer, const struct finding *finding)
{
	struct json *json = &writer->json;

	json_begin_object(json, NULL);
	describe_finding(&writer->pending_text, &writer->report, finding);
	page_flush_text(writer, "title");
	describe_remedy(&writer->pending_text, &writer->report, finding);
	page_flush_text(writer, "remedy");
	json_u64(json, "stake", finding->stake_ns);
	if (finding->start_ns) {
		page_time(writer, "from", finding->start_ns);
		page_time(writer, "to", finding->end_ns);
	}
	json_begin_array(json, "evidence");
	for (size_t at = 0; at < finding->evidence_count; at++) {
		json_begin_object(json, NULL);
		json_u64(json, "process", finding->evidence[at].process->index);
		describe_evidence(&writer->pending_text, &writer->report, finding, at);
		page_flush_text(writer, "text");
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_metric(struct page_writer *writer, enum metric metric)
{
	const struct model *model = writer->model;
	const struct metric_info *info = &metrics[metric];
	/* The columns of a metric that the whole recording lacks are empty. */
	const size_t count =
		measurement_has_value(metric_support(model, metric)) ? model->processes.count : 0;
	struct json *json = &writer->json;

	json_begin_object(json, info->name);
	json_text(json, "unit",
		  info->unit == UNIT_NS	   ? "ns" :
		  info->unit == UNIT_BYTES ? "bytes" :
					     "count");
	json_text(json, "help", info->help);
	if (metric_is_summable(metric)) {
		write_measurement(json, "total", sum_measurement(&writer->report.totals[metric]));
		json_u64(json, "lost", model->loss.lost.counters.value[metric]);
	}
	/* This column has each value's quality: 1 marks a lower bound, and 2 an estimate. */
	json_begin_array(json, "qualities");
	for (size_t at = 0; at < count; at++) {
		const struct measurement value =
			metric_read(model, model->processes.items[at], metric);

		json_u64(json, NULL, (value.is_lower_bound ? 1 : 0) | (value.is_estimate ? 2 : 0));
	}
	json_end_array(json);
	json_begin_array(json, "values");
	for (size_t at = 0; at < count; at++)
		json_measurement(json, NULL, metric_read(model, model->processes.items[at], metric),
				 UNIT_COUNT);
	json_end_array(json);
	json_end_object(json);
}

static int write_all(struct page_writer *writer, enum metric weight)
{
	struct json *json = &writer->json;

	json_begin_object(json, NULL);
	write_origin(writer);
	write_headlines(writer);
	write_warnings(writer);
	/* These are the processes that made the command fail, and the other steps that failed. */
	PAGE_COLUMN(writer, "failureCauses", process, &writer->report.failures.causes,
		    json_u64(json, NULL, (*process)->index));
	PAGE_COLUMN(writer, "otherFailures", process, &writer->report.failures.others,
		    json_u64(json, NULL, (*process)->index));
	json_begin_array(json, "findings");
	for (size_t at = 0; at < writer->report.findings.count; at++)
		write_finding(writer, &writer->report.findings.items[at]);
	json_end_array(json);
	json_text(json, "weight", metrics[weight].name);
	json_begin_object(json, "metrics");
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		write_metric(writer, metric);
	json_end_object(json);
	int result = page_write_processes(writer);

	if (result == 0)
		result = page_write_timeline(writer);
	if (result == 0)
		result = page_write_strips(writer);
	if (result == 0)
		result = page_write_waits(writer);
	json_end_object(json);
	return result;
}

int html_write_data(FILE *file, const struct export_request *request)
{
	struct page_writer writer = { .json.file = file, .model = request->model };
	int result = report_build(writer.model, &writer.report);

	if (result == 0)
		result = steps_share_targets(&writer.report.steps);
	if (result == 0)
		result = write_all(&writer, request->metric);
	if (json_finish(&writer.json) < 0 || writer.pending_text.failed || writer.printable.failed)
		result = -ENOMEM;
	buffer_done(&writer.pending_text);
	buffer_done(&writer.printable);
	report_done(&writer.report);
	return result;
}
