/* This file prints a forecast for people, and its runs as CSV. */
#include "analysis/footprint.h"
#include "base/printable.h"
#include "encode/table.h"
#include "view/report/report.h"
#include "view/simulate/simulate.h"

enum {
	/* The report must stay quick, so it does not simulate a graph with more nodes than this. */
	MOST_REPORTED_NODES = 20000,
	/* A smaller gain is within the simulator's error. */
	LEAST_GAIN_PERCENT = 3
};

bool has_command_failed(const struct graph *graph)
{
	const struct process *top = top_process(graph->model);

	return top && process_failed(top);
}

bool is_worth_forecasting(const struct graph *graph)
{
	return graph->step_count > 1 && graph->slots && graph_knows_path(graph) &&
	       !graph->is_partial && !has_command_failed(graph);
}

static bool gains(uint64_t before_ns, uint64_t after_ns)
{
	return after_ns < scale(before_ns, 100 - LEAST_GAIN_PERCENT, 100);
}

/* With one slot, a recording cannot show that the build's rules forbid parallel jobs. */
static const char *serial_condition(const struct forecast *forecast)
{
	const struct simulator *simulator = &forecast->simulator;

	if (simulator->recorded_jobs != 1)
		return NULL;
	return simulator->graph->runners.items[simulator->main_pool].kind == RUNNER_MAKE ?
		       "if the Makefile allows it" :
		       "if the build allows it";
}

static void add_prediction(struct buffer *out, struct forecast *forecast, uint32_t jobs)
{
	buffer_printf(out, "%s at -j%u on %u CPU%s; ",
		      format_duration(forecast_jobs(forecast, jobs).wall_ns).text, jobs, jobs,
		      jobs == 1 ? "" : "s");
}

void describe_scaling(struct buffer *out, const struct graph *graph)
{
	CLEANUP(forecast_done) struct forecast forecast = { 0 };

	if (graph->nodes.count > MOST_REPORTED_NODES) {
		buffer_add_string(out, "see 'ptally simulate'");
		return;
	}
	if (forecast_begin(&forecast, graph, 0, false) < 0) {
		out->failed = true;
		return;
	}
	forecast_find_useful_jobs(&forecast);
	const uint32_t doubled =
		2 * MIN(forecast.simulator.recorded_jobs, model_whole_cpus(graph->model));

	/* The line has no room for both the condition and two predictions. */
	if (serial_condition(&forecast) && forecast.useful_jobs > 1)
		buffer_printf(out, "%s, ", serial_condition(&forecast));
	else if (doubled < forecast.useful_jobs)
		add_prediction(out, &forecast, doubled);
	add_prediction(out, &forecast, forecast.useful_jobs);
	buffer_add_string(out, "little gain beyond");
}

void describe_replay(struct buffer *out, const struct forecast *forecast)
{
	const struct graph *graph = forecast->simulator.graph;
	const uint64_t recorded_ns = forecast->simulator.recorded_wall_ns;
	/* Other load cannot have cost more than the simulation leaves unexplained. */
	const uint64_t other_ns = MIN(graph->model->cpu_supply.delay_by_other_ns,
				      saturating_sub(recorded_ns, forecast->replay_wall_ns));
	const uint32_t jobs = forecast->simulator.recorded_jobs;
	const double cpus = model_usable_cpus(graph->model);

	buffer_printf(out, "The recorded run took %s", format_duration(recorded_ns).text);
	if (jobs == UNLIMITED_SLOTS)
		buffer_add_string(out, " with unlimited jobs");
	else if (jobs)
		buffer_printf(out, " at -j%u", jobs);
	buffer_printf(out, " on %.3g CPU%s. Simulated, it takes %s (%+.1f%%).", cpus,
		      cpus == 1 ? "" : "s", format_duration(forecast->replay_wall_ns).text,
		      100 * forecast_replay_error(forecast));
	if (gains(recorded_ns, saturating_sub(recorded_ns, other_ns)))
		buffer_printf(out, " Other load cost it about %s, which the simulation leaves out.",
			      format_duration(other_ns).text);
	if (serial_condition(forecast))
		buffer_printf(out, " It had one job slot, so a prediction for more holds only %s.",
			      serial_condition(forecast));
	if (forecast->simulator.has_fixed_pools)
		buffer_add_string(
			out,
			" Inner build tools with job slots of their own keep their recorded number.");
}

/* Without files, nothing shows what a step needed while it waited for a slot. */
static bool is_lower_bound(const struct simulator *simulator, uint32_t jobs)
{
	return !graph_knows_path(simulator->graph) && jobs > simulator->recorded_jobs;
}

static int print_runs(const struct output *output, enum format format,
		      const struct forecast *forecast)
{
	static const struct column all[] = {
		{ "JOBS", "jobs", .is_number = true },
		{ "CPUS", "cpus", .is_number = true },
		{ "WALL", "wall_ns", .is_number = true },
		{ "IN BEST ORDER", "best_order_wall_ns", .is_number = true },
		{ "MEMORY", "memory_bytes", .is_number = true },
		{ "SPEED-UP SAVES", "speed_up_saves_ns", .is_number = true },
		{ "SAFE JOBS", "safe_jobs", .is_number = true },
		{ "ANY SAFE", "any_jobs_safe" },
	};
	const bool has_speed_up = forecast->runs[0].unchanged_wall_ns;
	const bool has_advice = format == FORMAT_CSV && forecast->memory.limit_bytes;
	const bool is_shown[ARRAY_SIZE(all)] = { true, true,	     true,	 true,
						 true, has_speed_up, has_advice, has_advice };
	struct column columns[ARRAY_SIZE(all)];
	size_t count = 0;

	for (size_t at = 0; at < ARRAY_SIZE(all); at++)
		if (is_shown[at])
			columns[count++] = all[at];
	struct table *table = table_new(output, format, columns, count);

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < forecast->run_count; at++) {
		const struct forecast_run *run = &forecast->runs[at];
		const bool is_bound = is_lower_bound(&forecast->simulator, run->jobs);

		table_number(table, run->jobs, UNIT_COUNT);
		table_number(table, run->cpus, UNIT_COUNT);
		table_measurement(table,
				  (struct measurement){ run->wall_ns, .is_lower_bound = is_bound },
				  UNIT_NS);
		table_measurement(
			table,
			(struct measurement){
				run->best_order_wall_ns,
				.is_lower_bound = !graph_knows_path(forecast->simulator.graph) &&
						  run->jobs > 1 },
			UNIT_NS);
		table_number(table, run->memory_bytes, UNIT_BYTES);
		if (has_speed_up)
			table_number(table, saturating_sub(run->unchanged_wall_ns, run->wall_ns),
				     UNIT_NS);
		if (has_advice) {
			table_number(table, forecast->memory.safe_jobs, UNIT_COUNT);
			table_string(table, forecast->memory.is_any_safe ? "true" : "false");
		}
	}
	return table_finish(table);
}

int render_forecast_csv(const struct output *output, const struct forecast *forecast)
{
	return print_runs(output, FORMAT_CSV, forecast);
}

static void describe_useful_jobs(struct buffer *out, const struct forecast *forecast)
{
	const struct graph *graph = forecast->simulator.graph;
	const uint32_t jobs = forecast->simulator.recorded_jobs;

	if (!graph_knows_path(graph)) {
		buffer_printf(
			out,
			"The job slots were full, which hides what the steps need of each other, "
			"so times above -j%u are lower bounds, and the memory at any other -j can be "
			"too high or too low. Record the build with --files.",
			jobs);
		return;
	}
	if (!jobs)
		buffer_add_string(
			out, "No build tool with a -j ran the steps, so only the CPUs matter. ");
	if (!jobs && forecast->cpus) {
		buffer_add_string(out, "Leave out --cpus to compare their numbers.");
		return;
	}
	buffer_printf(
		out,
		"More than %s%u would gain under %d%%: the build takes %s with the best number tried.",
		jobs ? "-j" : "", forecast->useful_jobs, USEFUL_PERCENT,
		format_duration(forecast->best_wall_ns).text);
}

static void add_steps(struct buffer *out, const struct forecast *forecast,
		      const struct named_steps *steps, enum unit unit)
{
	for (size_t at = 0; at < steps->count; at++) {
		const struct task *task = &forecast->simulator.tasks[steps->nodes[at]];

		buffer_add_string(out, !at ? "" : at + 1 < steps->count ? ", " : " and ");
		describe_listed_step(out, forecast->simulator.graph, steps->nodes, steps->count, at,
				     true);
		buffer_printf(
			out, " (%s)",
			format_value(unit == UNIT_NS ? (uint64_t)task->own_ns : task->bytes, unit)
				.text);
	}
}

/* Speaks of the recorded -j if order matters there, and else of the run that saves the most. */
static void describe_order(struct buffer *out, const struct forecast *forecast)
{
	const struct forecast_run *best = NULL;

	for (const struct forecast_run *run = forecast->runs;
	     run < forecast->runs + forecast->run_count; run++) {
		if (!gains(run->wall_ns, run->best_order_wall_ns) || !run->start_first.count ||
		    (best && best->jobs == forecast->simulator.recorded_jobs))
			continue;
		if (!best || run->jobs == forecast->simulator.recorded_jobs ||
		    run->wall_ns - run->best_order_wall_ns >
			    best->wall_ns - best->best_order_wall_ns)
			best = run;
	}
	if (!best || !graph_knows_path(forecast->simulator.graph))
		return;
	buffer_printf(out, "At -j%u, the best order would save %s. Start first: ", best->jobs,
		      format_duration(best->wall_ns - best->best_order_wall_ns).text);
	add_steps(out, forecast, &best->start_first, UNIT_NS);
	buffer_add_char(out, '.');
}

/* Without a build tool, the number of CPUs is all that can change. */
static void describe_fit(struct buffer *out, const struct memory_advice *advice)
{
	if (advice->is_any_safe)
		buffer_printf(out, "the command fits: it needs at most %s.",
			      format_size(advice->safe_bytes).text);
	else if (advice->safe_jobs)
		buffer_printf(out, "the command may not fit: on %u CPUs it can need %s.",
			      advice->safe_jobs + 1, format_size(advice->unsafe_bytes).text);
	else
		buffer_printf(out, "the command does not fit: it can need %s.",
			      format_size(advice->unsafe_bytes).text);
}

static void describe_safe_jobs(struct buffer *out, const struct forecast *forecast)
{
	const struct memory_advice *advice = &forecast->memory;

	if (!advice->limit_bytes)
		return;
	buffer_printf(out, "In %s, less %d%% to spare, ", format_size(advice->limit_bytes).text,
		      HEADROOM_PERCENT);
	if (!forecast->simulator.recorded_jobs) {
		describe_fit(out, advice);
	} else if (advice->is_any_safe) {
		buffer_printf(out, "any -j is safe: the build needs at most %s.",
			      format_size(advice->safe_bytes).text);
	} else {
		if (advice->safe_jobs)
			buffer_printf(out, "-j%u is safe: it needs at most %s, and",
				      advice->safe_jobs, format_size(advice->safe_bytes).text);
		else
			buffer_add_string(out, "no -j is safe:");
		buffer_printf(out, " -j%u can need %s.", advice->safe_jobs + 1,
			      format_size(advice->unsafe_bytes).text);
	}
	if (!advice->heavy.count)
		return;
	buffer_add_string(out,
			  advice->heavy.count > 1 ? " Keep apart: " : " The heaviest step is ");
	add_steps(out, forecast, &advice->heavy, UNIT_BYTES);
	buffer_add_char(out, '.');
}

static void describe_doubts(struct buffer *out, const struct forecast *forecast)
{
	const struct graph *graph = forecast->simulator.graph;

	if (graph->is_partial)
		buffer_add_string(out, "Events are missing, and so may be steps and edges. ");
	if (has_command_failed(graph))
		buffer_add_string(out, "The command failed, and this covers only what it ran. ");
	if (!footprint_of(graph->model))
		buffer_add_string(out,
				  "The recording has no footprint, so memory is the sum of RSS. ");
	out->length -= out->length > 0;
}

static void print_sentences(const struct output *output, const struct forecast *forecast,
			    void (*describe)(struct buffer *, const struct forecast *),
			    bool *has_failed)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	CLEANUP(buffer_done) struct buffer printable = { 0 };

	describe(&text, forecast);
	buffer_add_printable(&printable, buffer_bytes(&text), false);
	if (printable.length)
		output_paragraph(output, buffer_string(&printable), STYLE_PLAIN);
	*has_failed |= text.failed || printable.failed;
}

int render_forecast_table(const struct output *output, const struct forecast *forecast)
{
	bool has_failed = print_runs(output, FORMAT_TABLE, forecast) < 0;

	(void)fputc('\n', output->file);
	print_sentences(output, forecast, describe_safe_jobs, &has_failed);
	print_sentences(output, forecast, describe_useful_jobs, &has_failed);
	print_sentences(output, forecast, describe_order, &has_failed);
	print_sentences(output, forecast, describe_replay, &has_failed);
	print_sentences(output, forecast, describe_doubts, &has_failed);
	return has_failed ? -ENOMEM : 0;
}
