/* This file writes a forecast as JSON. */
#include <math.h>

#include "view/graph/graph.h"
#include "view/json_model.h"
#include "view/simulate/simulate.h"

static void json_named_steps(struct json *json, const char *key, const struct forecast *forecast,
			     const struct named_steps *steps)
{
	const struct simulator *simulator = &forecast->simulator;

	json_begin_array(json, key);
	for (size_t at = 0; at < steps->count; at++) {
		const uint32_t node = steps->nodes[at];

		json_begin_object(json, NULL);
		json_step_name(json, simulator->graph, &simulator->graph->nodes.items[node]);
		json_u64(json, "own_ns", (uint64_t)simulator->tasks[node].own_ns);
		json_u64(json, "memory_bytes", simulator->tasks[node].bytes);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_run(struct json *json, const struct forecast *forecast,
		     const struct forecast_run *run)
{
	json_begin_object(json, NULL);
	json_u64(json, "jobs", run->jobs);
	json_u64(json, "cpus", run->cpus);
	json_u64(json, "wall_ns", run->wall_ns);
	json_u64(json, "best_order_wall_ns", run->best_order_wall_ns);
	json_u64(json, "memory_bytes", run->memory_bytes);
	if (run->unchanged_wall_ns)
		json_u64(json, "speed_up_saves_ns",
			 saturating_sub(run->unchanged_wall_ns, run->wall_ns));
	json_named_steps(json, "start_first", forecast, &run->start_first);
	json_end_object(json);
}

int render_forecast_json(FILE *file, const struct forecast *forecast)
{
	const struct graph *graph = forecast->simulator.graph;
	const uint32_t jobs = forecast->simulator.recorded_jobs;
	const struct memory_advice *advice = &forecast->memory;
	struct json json;

	json_begin_document(&json, file);
	json_text(&json, "source", graph->has_files ? "files" : "timing");
	json_bool(&json, "partial", graph->is_partial);
	json_bool(&json, "failed", has_command_failed(graph));
	json_bool(&json, "critical_path_known", graph_knows_path(graph));
	json_u64_or_none(&json, "recorded_jobs", jobs, jobs && jobs != UNLIMITED_SLOTS);
	json_u64(&json, "recorded_wall_ns", forecast->simulator.recorded_wall_ns);
	json_u64(&json, "replay_wall_ns", forecast->replay_wall_ns);
	json_double(&json, "replay_error",
		    round(fabs(forecast_replay_error(forecast)) * 1e6) / 1e6);
	json_u64(&json, "useful_jobs", forecast->useful_jobs);
	json_u64(&json, "best_wall_ns", forecast->best_wall_ns);
	if (advice->limit_bytes) {
		json_u64(&json, "safe_jobs", advice->safe_jobs);
		json_bool(&json, "any_jobs_safe", advice->is_any_safe);
		json_named_steps(&json, "keep_apart", forecast, &advice->heavy);
	}
	json_begin_array(&json, "runs");
	for (size_t at = 0; at < forecast->run_count; at++)
		json_run(&json, forecast, &forecast->runs[at]);
	json_end_array(&json);
	json_loss(&json, &graph->model->loss);
	return json_end_document(&json);
}
