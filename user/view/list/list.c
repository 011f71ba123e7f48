#include "view/list/list.h"

#include <inttypes.h>

#include "analysis/build/args_summary.h"
#include "view/describe.h"
#include "view/row.h"
#include "analysis/graph/graph.h"

/* These are the metrics that have a column in the table, from left to right. */
struct shown_metrics {
	enum metric items[METRIC_COUNT];
	uint8_t drop_orders[METRIC_COUNT];
	size_t count;
	bool has_places; /* The container or unit has a column too. */
};

/* Adds a column for the metric. If it has one already, only its drop order changes. */
static void show_metric(struct shown_metrics *shown, enum metric metric, uint8_t drop_order)
{
	size_t at = 0;

	while (at < shown->count && shown->items[at] != metric)
		at++;
	shown->items[at] = metric;
	shown->drop_orders[at] = drop_order;
	shown->count = MAX(shown->count, at + 1);
}

static struct shown_metrics choose_metrics(const struct listing *listing)
{
	struct shown_metrics shown = { .count = 0 };

	show_metric(&shown, METRIC_WALL, 2);
	show_metric(&shown, METRIC_CPU, 0);
	show_metric(&shown, METRIC_RUNQUEUE, 7);
	show_metric(&shown, METRIC_RSS, 3);
	show_metric(&shown, METRIC_READ, 9);
	show_metric(&shown, METRIC_WRITE, 9);
	if (listing->model->capture.flags & CAPTURE_NETWORK) {
		show_metric(&shown, METRIC_NET_SENT, 3);
		show_metric(&shown, METRIC_NET_RECEIVED, 3);
	}
	if (listing->model->capture.flags & CAPTURE_STATES) {
		show_metric(&shown, metric_of_state(STATE_RUNNING), 8);
		show_metric(&shown, metric_of_state(STATE_RUNNABLE), 4);
		show_metric(&shown, metric_of_state(STATE_SLEEPING), 4);
		show_metric(&shown, metric_of_state(STATE_UNINTERRUPTIBLE), 4);
		show_metric(&shown, metric_of_state(STATE_STOPPED), 5);
	}
	show_metric(&shown, listing->featured, 0);
	/* The processes of a job are mostly all in one place, which would say nothing. */
	for (size_t at = 0; !shown.has_places && at < listing->count; at++)
		shown.has_places =
			cgroup_place(listing->rows[at]->cgroup) !=
			(model_is_of_job(listing->model) ? cgroup_place(listing->rows[0]->cgroup) :
							   NULL);
	return shown;
}

static void add_pid(struct table *table, uint32_t pid)
{
	if (pid)
		table_printf(table, STYLE_PLAIN, "%" PRIu32, pid);
	else
		table_string(table, "-");
}

/* Adds a host's date and time. In a job it is the time since the capture began, or "before". */
static void add_start(struct table *table, const struct model *model, uint64_t start_ns)
{
	if (!model_is_of_job(model) && model->has_start)
		table_string(table, describe_instant(model, start_ns).text);
	else if (start_ns >= model->first_ns)
		table_printf(table, STYLE_PLAIN, "%.3fs",
			     (double)(start_ns - model->first_ns) / 1e9);
	else
		table_string(table, "before");
}

/* Adds a row for each thread, oldest first, unless the process had only one. */
static void add_thread_rows(struct table *table, const struct model *model,
			    const struct process *process, const struct shown_metrics *shown)
{
	const struct thread *thread = process->detail ? process->detail->threads : NULL;

	while (thread && thread->next)
		thread = thread->next;
	for (; thread && process->threads > 1; thread = thread->previous) {
		add_pid(table, thread->tid);
		table_string(table, "");
		add_start(table, model, thread->start_ns);
		for (size_t at = 0; at < shown->count; at++) {
			const enum metric metric = shown->items[at];

			if (metric_is_summable(metric) &&
			    measurement_has_value(metric_support(model, metric)))
				table_number(table, thread->cost.value[metric],
					     metrics[metric].unit);
			else
				table_string(table, "");
		}
		table_string(table, "");
		table_string(table, "");
		if (shown->has_places)
			table_string(table, "");
		table_printf(table, STYLE_DIM, "  {%s}", thread->name);
	}
}

struct command_column {
	const struct listing *listing;
	const struct steps *steps;
};

/* This is the cell_writer of the COMMAND column. */
static void write_command(const void *context, uint32_t row, struct cell_parts *parts)
{
	const struct command_column *column = context;

	describe_command_and_target(&parts->before, column->steps, column->listing->rows[row]);
}

/* Adds all of a process's cells except the last, which is its command. */
static void add_process_cells(struct table *table, const struct model *model,
			      const struct process *process, const struct shown_metrics *shown)
{
	add_pid(table, process->id.pid);
	add_pid(table, process->parent ? process->parent->id.pid : 0);
	add_start(table, model, process->id.start_ns);
	for (size_t at = 0; at < shown->count; at++)
		table_measurement(table, metric_read(model, process, shown->items[at]),
				  metrics[shown->items[at]].unit);
	table_string(table, describe_user(model, process->uid).text);
	table_text(table, bytes_of(describe_status(process).text),
		   process_failed(process) ? STYLE_BAD : STYLE_PLAIN);
	if (shown->has_places)
		table_text(table, describe_place(process->cgroup, "-"), STYLE_PLAIN);
}

static void print_origin(const struct output *output, const struct model *model)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };

	buffer_printf(&text, "On %s, from %s to %s.", describe_host(model).data,
		      describe_instant(model, model_start_ns(model)).text,
		      describe_instant(model, model_end_ns(model)).text);
	output_line(output, buffer_bytes(&text), STYLE_DIM);
}

static int render_table(const struct output *output, const struct listing *listing,
			const struct steps *steps)
{
	const struct shown_metrics shown = choose_metrics(listing);
	const struct command_column commands = { listing, steps };
	struct column columns[TABLE_COLUMN_LIMIT] = {
		{ .heading = "PID", .is_number = true },
		{ .heading = "PPID", .is_number = true, .drop_order = 8 },
		{ .heading = "START", .is_number = true, .drop_order = 6 },
	};
	size_t count = 3;

	for (size_t at = 0; at < shown.count; at++)
		columns[count++] = (struct column){ .heading = metrics[shown.items[at]].heading,
						    .is_number = true,
						    .drop_order = shown.drop_orders[at] };
	columns[count++] = (struct column){ .heading = "USER", .drop_order = 10 };
	columns[count++] = (struct column){ .heading = "STATUS", .drop_order = 1 };
	if (shown.has_places)
		columns[count++] =
			(struct column){ .heading = "CONTAINER OR UNIT", .drop_order = 2 };
	columns[count++] = (struct column){ .heading = "COMMAND", .can_shrink = true };
	struct table *table = table_new(output, FORMAT_TABLE, columns, count);

	if (!table)
		return -ENOMEM;
	for (uint32_t at = 0; at < listing->count; at++) {
		add_process_cells(table, listing->model, listing->rows[at], &shown);
		table_long_cell(table, write_command, &commands, at);
		if (listing->parts & ROW_THREADS)
			add_thread_rows(table, listing->model, listing->rows[at], &shown);
	}
	const int result = table_finish(table);

	if (!model_is_of_job(listing->model) && listing->model->has_start)
		print_origin(output, listing->model);
	return result;
}

static int render_csv(const struct output *output, const struct listing *listing,
		      const struct steps *steps)
{
	struct table *table = csv_begin_rows(output);

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < listing->count; at++)
		csv_row(table, listing->model, listing->rows[at],
			target_of(steps, listing->rows[at]));
	return table_finish(table);
}

static int render_json(const struct output *output, const struct listing *listing,
		       const struct steps *steps)
{
	struct json json;

	json_begin_document(&json, output->file);
	json_begin_array(&json, "processes");
	for (size_t at = 0; at < listing->count; at++) {
		json_begin_object(&json, NULL);
		json_row_members(&json, listing->model, listing->rows[at],
				 listing->parts | ROW_EXIT);
		json_bytes(&json, "target", target_of(steps, listing->rows[at]));
		json_end_object(&json);
	}
	json_end_array(&json);
	json_loss(&json, &listing->model->loss);
	return json_end_document(&json);
}

int render_list(const struct output *output, enum format format, const struct listing *listing)
{
	CLEANUP(steps_done) struct steps steps = { 0 };

	if (steps_build_from_files(listing->model, &steps) < 0)
		return -ENOMEM;
	if (format == FORMAT_JSON)
		return render_json(output, listing, &steps);
	return format == FORMAT_CSV ? render_csv(output, listing, &steps) :
				      render_table(output, listing, &steps);
}
