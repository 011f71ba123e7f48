/* This file writes the report as JSON and as CSV. */
#include "encode/table.h"
#include "view/footprint.h"
#include "view/incident/incident.h"
#include "view/json_model.h"
#include "view/report/report.h"
#include "view/report/resources.h"

static void json_memory(struct json *json, const struct report *report)
{
	const struct model *model = report->model;

	json_begin_object(json, "memory");
	json_footprint(json, model);
	json_u64(json, "peak_process_bytes", report->largest_bytes);
	json_process(json, "peak_process", report->largest);
	json_u64(json, "peak_tree_bytes", model->peak.rss_bytes);
	json_bool(json, "peak_tree_sampled", true);
	json_u64(json, "peak_tree_time_ns", model->peak.time_ns);
	json_begin_array(json, "peak_tree_members");
	VECTOR_FOR_EACH(member, &model->peak.members)
		json_id(json, NULL, member->id);
	json_end_array(json);
	json_end_object(json);
}

static void json_programs(struct json *json, const struct report *report)
{
	json_begin_array(json, "programs");
	VECTOR_FOR_EACH(program, &report->programs) {
		json_begin_object(json, NULL);
		json_bytes(json, "name", text_bytes(program->name));
		json_u64(json, "processes", program->processes);
		json_measurement(json, "cpu_ns", sum_measurement(&program->cpu), UNIT_NS);
		json_measurement(json, "runqueue_ns", sum_measurement(&program->runqueue), UNIT_NS);
		json_measurement(json, "peak_rss_bytes", program->peak_rss, UNIT_BYTES);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_capture(struct json *json, const struct model *model)
{
	const struct capture_facts *capture = &model->capture;

	json_begin_object(json, "capture");
	json_text(json, "source", capture->flags & CAPTURE_WAIT4_ONLY ? "wait4" : "bpf");
	json_bytes(json, "host", text_bytes(capture->host));
	json_bytes(json, "boot_id", text_bytes(capture->boot_id));
	json_bytes(json, "kernel", text_bytes(capture->kernel));
	json_bytes(json, "version", text_bytes(capture->version));
	json_bytes(json, "scope", text_bytes(capture->scope));
	json_bytes(json, "cpu_model", text_bytes(capture->cpu_model));
	json_u64(json, "cpus", model_whole_cpus(model));
	json_u64(json, "start_ns", model_start_ns(model));
	json_u64(json, "end_ns", model_end_ns(model));
	json_u64(json, "start_unix_ns", model_unix_ns(model, model_start_ns(model)));
	json_u64(json, "interval_ns", capture->longest_interval_ns);
	json_bool(json, "complete", model->has_end);
	json_u64(json, "kernel_threads", model->sweep_stats.threads);
	json_u64(json, "kernel_processes", model->sweep_stats.processes);
	json_end_object(json);
}

int render_report_json(FILE *file, const struct report *report)
{
	const int32_t exit_code = report->root ? process_exit_code(report->root) : -1;
	const int32_t signal_number = report->root ? process_signal(report->root) : -1;
	struct json json;

	json_begin_document(&json, file);
	json_process(&json, "root", report->root);
	json_u64_or_none(&json, "exit_code", (uint64_t)exit_code, exit_code >= 0);
	json_u64_or_none(&json, "signal", (uint64_t)signal_number, signal_number >= 0);
	json_u64(&json, "wall_ns", report->wall_ns);
	json_u64(&json, "processes", report->processes);
	json_u64(&json, "execs", report->execs);
	json_begin_array(&json, "still_running");
	VECTOR_FOR_EACH(process, &report->still_running)
		json_process(&json, NULL, *process);
	json_end_array(&json);
	json_begin_array(&json, "failed");
	VECTOR_FOR_EACH(process, &report->failed)
		json_process(&json, NULL, *process);
	json_end_array(&json);
	json_begin_array(&json, "failure_causes");
	VECTOR_FOR_EACH(process, &report->failures.causes)
		json_process(&json, NULL, *process);
	json_end_array(&json);
	json_totals(&json, report->totals);
	json_cpu_supply(&json, report->model);
	json_memory(&json, report);
	json_critical_path(&json, report);
	json_findings(&json, report);
	json_programs(&json, report);
	json_incident(&json, report->model);
	json_capture(&json, report->model);
	json_loss(&json, &report->model->loss);
	return json_end_document(&json);
}

int render_report_csv(const struct output *output, const struct report *report)
{
	static const struct column columns[] = { { .key = "name" },
						 { .key = "processes" },
						 { .key = "cpu_ns" },
						 { .key = "runqueue_ns" },
						 { .key = "peak_rss_bytes" } };
	struct table *table = table_new(output, FORMAT_CSV, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	VECTOR_FOR_EACH(program, &report->programs) {
		table_text(table, text_bytes(program->name), STYLE_PLAIN);
		table_number(table, program->processes, UNIT_COUNT);
		table_measurement(table, sum_measurement(&program->cpu), UNIT_NS);
		table_measurement(table, sum_measurement(&program->runqueue), UNIT_NS);
		table_measurement(table, program->peak_rss, UNIT_BYTES);
	}
	return table_finish(table);
}
