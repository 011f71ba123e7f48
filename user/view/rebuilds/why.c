/* This file prints why the steps of a build ran. */
#include "encode/table.h"
#include "view/describe.h"
#include "view/graph/graph.h"
#include "view/json_model.h"
#include "view/rebuilds/rebuilds.h"

enum {
	STEP_NAME_BYTES = 100
};

static const struct {
	const char *key;
	const char *of_steps;
	const char *of_cause;
} reasons[RERUN_REASONS] = {
	[RERUN_NEW] = { "new", "not in the old build", "new step" },
	[RERUN_COMMAND_CHANGED] = { "command_changed", "command changed", "arguments" },
	[RERUN_INPUT_CHANGED] = { "input_changed", "input changed", "changed file" },
	[RERUN_DEPENDENCY_REBUILT] = { "dependency_rebuilt", "dependency rebuilt", "" },
	[RERUN_OUTPUT_MISSING] = { "nothing_changed", "output missing", "missing output" },
	[RERUN_NOTHING_CHANGED] = { "nothing_changed", "no change seen", "no change seen" },
};

static void json_rerun(struct json *json, const struct why *why, const struct rerun *rerun)
{
	json_begin_object(json, NULL);
	json_step_name(json, why->graph, rerun->step);
	json_text(json, "reason", reasons[rerun->reason].key);
	json_begin_array(json, "files");
	for (uint32_t at = 0; at < rerun->file_count; at++)
		json_bytes(json, NULL, text_bytes(why->files.items[rerun->first_file + at]));
	json_end_array(json);
	json_bytes(json, "arguments", text_bytes(rerun->arguments));
	json_bytes(json, "missing_output", text_bytes(rerun->missing_output));
	json_u64(json, "cpu_ns", rerun->step->cpu_ns);
	json_end_object(json);
}

static int render_json(FILE *file, const struct why *why)
{
	struct json json;

	json_begin_document(&json, file);
	json_begin_array(&json, "steps");
	VECTOR_FOR_EACH(rerun, &why->reruns)
		json_rerun(&json, why, rerun);
	json_end_array(&json);
	json_begin_array(&json, "causes");
	VECTOR_FOR_EACH(cause, &why->causes) {
		const bool is_command = cause->reason == RERUN_COMMAND_CHANGED;

		json_begin_object(&json, NULL);
		json_text(&json, "reason", reasons[cause->reason].key);
		json_bytes(&json, "path", text_bytes(is_command ? NULL : cause->text));
		json_bytes(&json, "arguments", text_bytes(is_command ? cause->text : NULL));
		json_u64(&json, "steps", cause->rebuild.steps);
		json_u64(&json, "cpu_ns", cause->rebuild.cpu_ns);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_bool(&json, "partial", why->is_partial);
	json_loss(&json, &why->graph->model->loss);
	return json_end_document(&json);
}

static int render_csv(const struct output *output, const struct why *why, size_t top)
{
	static const struct column columns[] = { { .key = "id" },	 { .key = "target" },
						 { .key = "reason" },	 { .key = "first_file" },
						 { .key = "arguments" }, { .key = "cpu_ns" } };
	struct table *table = table_new(output, FORMAT_CSV, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < MIN(top, why->reruns.count); at++) {
		const struct rerun *rerun = &why->reruns.items[at];

		table_string(table, format_process_id(rerun->step->process->id).text);
		table_key(table, node_target(why->graph, rerun->step));
		table_string(table, reasons[rerun->reason].key);
		table_key(
			table,
			text_bytes(rerun->file_count ? why->files.items[rerun->first_file] : NULL));
		table_key(table, text_bytes(rerun->arguments));
		table_number(table, rerun->step->cpu_ns, UNIT_NS);
	}
	return table_finish(table);
}

static int print_reasons(const struct output *output, const struct why *why)
{
	static const struct column columns[] = { { "STEPS", .is_number = true },
						 { "CPU", .is_number = true },
						 { "WHY THEY RAN" } };
	struct table *table = table_new(output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (enum rerun_reason reason = 0; reason < RERUN_REASONS; reason++) {
		if (!why->by_reason[reason].steps)
			continue;
		table_number(table, why->by_reason[reason].steps, UNIT_COUNT);
		table_number(table, why->by_reason[reason].cpu_ns, UNIT_NS);
		table_string(table, reasons[reason].of_steps);
	}
	if (why->bookkeeping.steps) {
		table_number(table, why->bookkeeping.steps, UNIT_COUNT);
		table_number(table, why->bookkeeping.cpu_ns, UNIT_NS);
		table_string(table, "CMake's bookkeeping, which runs in every build");
	}
	return table_finish(table);
}

static int print_causes(const struct output *output, const struct why *why, size_t top)
{
	static const struct column columns[] = { { "STEPS", .is_number = true },
						 { "CPU", .is_number = true },
						 { "KIND" },
						 { "CAUSE", .can_shrink = true,
						   .piped_width = 200 } };
	const size_t count = MIN(top, why->causes.count);

	print_list_heading(output, "Causes, each with all that ran because of it", count,
			   why->causes.count);
	struct table *table = table_new(output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++) {
		const struct rerun_cause *cause = &why->causes.items[at];

		table_number(table, cause->rebuild.steps, UNIT_COUNT);
		table_number(table, cause->rebuild.cpu_ns, UNIT_NS);
		table_string(table, reasons[cause->reason].of_cause);
		if (cause->reason == RERUN_COMMAND_CHANGED)
			table_text(table, text_bytes(cause->text), STYLE_PLAIN);
		else
			table_key(table,
				  path_label(why->graph->steps,
					     text_bytes(cause->missing_output ?: cause->text)));
	}
	return table_finish(table);
}

static int print_unexplained_steps(const struct output *output, const struct why *why, size_t top)
{
	static const struct column columns[] = { { "CPU", .is_number = true },
						 { "STEP", .can_shrink = true } };
	CLEANUP(buffer_done) struct buffer name = { 0 };
	const size_t count = why->by_reason[RERUN_NOTHING_CHANGED].steps;

	print_list_heading(output, "Steps for which no change was seen", MIN(top, count), count);
	struct table *table = table_new(output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	VECTOR_FOR_EACH(rerun, &why->reruns) {
		if (rerun->reason != RERUN_NOTHING_CHANGED ||
		    is_bookkeeping(rerun->step->main_process) || !top)
			continue;
		top--;
		name.length = 0;
		describe_step(&name, why->graph->steps, rerun->step->main_process, STEP_NAME_BYTES);
		table_number(table, rerun->step->cpu_ns, UNIT_NS);
		table_key(table, buffer_bytes(&name));
	}
	const int result = table_finish(table);

	output_paragraph(
		output,
		"Possible reasons: a changed Makefile, flags file or variable; a prerequisite that the step does not read; a deleted output; a rule that always runs.",
		STYLE_PLAIN);
	return name.failed ? -ENOMEM : result;
}

int render_why(const struct output *output, enum format format, const struct why *why, size_t top)
{
	if (format == FORMAT_JSON)
		return render_json(output->file, why);
	if (format == FORMAT_CSV)
		return render_csv(output, why, top);
	if (!why->reruns.count) {
		(void)fputs("No step ran.\n", output->file);
		return 0;
	}
	if (why->is_partial)
		output_line(output,
			    bytes_of("Partial: records were lost, so a cause may be missing."),
			    STYLE_WARNING);
	if (print_reasons(output, why) < 0 ||
	    (why->causes.count && print_causes(output, why, top) < 0))
		return -ENOMEM;
	return why->by_reason[RERUN_NOTHING_CHANGED].steps ?
		       print_unexplained_steps(output, why, top) :
		       0;
}
