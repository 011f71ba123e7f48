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

static int earlier_first(const void *left, const void *right)
{
	return COMPARE(((const struct path_link *)left)->start_ns,
		       ((const struct path_link *)right)->start_ns);
}

size_t choose_path_links(const struct report *report, struct path_link *links, size_t limit)
{
	const struct critical_path *path = &report->critical_path;
	size_t count = 0;

	for (size_t at = 0; at < path->links.count; at++)
		rank_link(path->links.items[at], links, &count, limit);
	qsort(links, count, sizeof(*links), earlier_first);
	return count;
}

size_t choose_longest_steps(const struct report *report, struct path_link *links, size_t limit)
{
	const size_t count = MIN(limit, report->longest.count);

	memcpy(links, report->longest.links, count * sizeof(*links));
	return count;
}

int render_links(const struct output *output, enum format format, const struct report *report,
		 const struct path_link *links, size_t count)
{
	static const struct column columns[] = {
		{ .heading = "START", .is_number = true, .drop_order = 1 },
		{ .heading = "WALL", .is_number = true },
		{ .heading = "SHARE", .is_number = true, .drop_order = 2 },
		{ .heading = "PID", .is_number = true, .drop_order = 3 },
		{ .heading = "STEP", .can_shrink = true },
	};
	CLEANUP(buffer_done) struct buffer text = { 0 };
	struct table *table = table_new(output, format, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (const struct path_link *link = links; link < links + count; link++) {
		table_printf(table, STYLE_PLAIN, "%.3fs",
			     (double)saturating_sub(link->start_ns, report->model->first_ns) / 1e9);
		table_number(table, path_link_ns(link), UNIT_NS);
		table_share(table, path_link_ns(link), report->wall_ns);
		table_printf(table, STYLE_PLAIN, "%u", link->process->id.pid);
		text.length = 0;
		describe_link(&text, &report->steps, links, count, (size_t)(link - links), false);
		table_text(table, buffer_bytes(&text), STYLE_PLAIN);
	}
	const int result = table_finish(table);

	return text.failed ? -ENOMEM : result;
}
