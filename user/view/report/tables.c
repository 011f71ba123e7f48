/* This file prints the report's tables of programs and of steps. */
#include "encode/table.h"
#include "view/describe.h"
#include "view/report/report.h"

static void add_program(struct table *table, const struct report *report, struct bytes name,
			const struct program_cost *program)
{
	table_text(table, name, STYLE_PLAIN);
	table_number(table, program->processes, UNIT_COUNT);
	table_measurement(table, sum_measurement(&program->cpu), UNIT_NS);
	table_share(table, program->cpu.total.value, report->totals[METRIC_CPU].total.value);
	table_measurement(table, sum_measurement(&program->runqueue), UNIT_NS);
	table_measurement(table, program->peak_rss, UNIT_BYTES);
}

int render_programs(const struct output *output, enum format format, const struct report *report,
		    size_t rows)
{
	static const struct column columns[] = {
		{ .heading = "PROGRAM", .can_shrink = true },
		{ .heading = "COUNT", .is_number = true, .drop_order = 1 },
		{ .heading = "CPU", .is_number = true },
		{ .heading = "SHARE", .is_number = true, .drop_order = 2 },
		{ .heading = "QUEUE", .is_number = true, .drop_order = 4 },
		{ .heading = "PEAK RSS", .is_number = true, .drop_order = 3 },
	};
	const size_t count = report->programs.count;
	const struct model *model = report->model;
	const struct program_cost lost = {
		.processes = model->loss.lost.processes,
		.cpu = metric_of_lost(model, METRIC_CPU, &model->loss.lost),
		.runqueue = metric_of_lost(model, METRIC_RUNQUEUE, &model->loss.lost),
		.peak_rss = metric_of_lost(model, METRIC_RSS, &model->loss.lost).total,
	};
	const size_t program_rows = lost.cpu.members && rows > 1 ? rows - 1 : rows;
	const size_t named_rows = count > program_rows ? program_rows - 1 : count;
	struct table *table = table_new(output, format, columns, ARRAY_SIZE(columns));
	struct program_cost others = { 0 };
	char label[64];

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++) {
		const struct program_cost *program = &report->programs.items[at];

		if (at < named_rows) {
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
	(void)snprintf(label, sizeof(label), "(%zu others)", count - named_rows);
	if (named_rows < count)
		add_program(table, report, bytes_of(label), &others);
	if (lost.cpu.members)
		add_program(table, report, bytes_of("(lost)"), &lost);
	return table_finish(table);
}

int render_steps(const struct output *output, enum format format, const struct report *report,
		 const uint32_t *steps, size_t count)
{
	static const struct column columns[] = {
		{ .heading = "STEP", .can_shrink = true },
		{ .heading = "START", .is_number = true, .drop_order = 2 },
		{ .heading = "OWN", .is_number = true },
		{ .heading = "CPU", .is_number = true, .drop_order = 3 },
		{ .heading = "SLACK", .is_number = true, .drop_order = 1 },
		{ .heading = "PID", .is_number = true, .drop_order = 4 },
	};
	const struct graph *graph = &report->graph;
	CLEANUP(buffer_done) struct buffer text = { 0 };
	struct table *table = table_new(output, format, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++) {
		const struct graph_node *step = &graph->nodes.items[steps[at]];

		text.length = 0;
		describe_listed_step(&text, graph, steps, count, at, false);
		table_text(table, buffer_bytes(&text), STYLE_PLAIN);
		table_printf(table, STYLE_PLAIN, "%.3fs",
			     (double)saturating_sub(step->start_ns, report->model->first_ns) / 1e9);
		table_number(table, step->own_ns, UNIT_NS);
		table_number(table, step->cpu_ns, UNIT_NS);
		table_string(table,
			     graph_knows_path(graph) ? format_duration(step->slack_ns).text : "-");
		table_printf(table, STYLE_PLAIN, "%u", step->process->id.pid);
	}
	const int result = table_finish(table);

	return text.failed ? -ENOMEM : result;
}
