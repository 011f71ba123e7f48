/* Writes the build's graph for the page: its steps and edges, its critical path and a forecast. */
#include "export/html/data.h"
#include "view/graph/graph.h"
#include "view/simulate/simulate.h"

static void write_path(struct page_writer *writer)
{
	const struct graph *graph = &writer->report.graph;
	const struct graph_node *nodes = graph->nodes.items;
	const VECTOR(uint32_t)
		path = { graph->path.items, graph_knows_path(graph) ? graph->path.count : 0 };
	struct json *json = &writer->json;

	json_begin_object(json, "path");
	PAGE_COLUMN(writer, "node", step, &path, json_u64(json, NULL, *step));
	PAGE_COLUMN(writer, "process", step, &path,
		    json_u64(json, NULL, nodes[*step].main_process->index));
	PAGE_COLUMN(writer, "start", step, &path, page_time(writer, NULL, nodes[*step].start_ns));
	PAGE_COLUMN(writer, "end", step, &path, page_time(writer, NULL, nodes[*step].end_ns));
	if (graph->path.count)
		describe_span(&writer->pending_text, graph);
	if (!graph_knows_path(graph))
		buffer_add_string(&writer->pending_text, "; " FILES_ADVICE);
	page_flush_text(writer, "note");
	json_end_object(json);
}

static int write_forecast(struct page_writer *writer)
{
	CLEANUP(forecast_done) struct forecast forecast = { 0 };
	const struct graph *graph = &writer->report.graph;
	struct json *json = &writer->json;

	if (is_worth_forecasting(graph)) {
		if (forecast_begin(&forecast, graph, 0, true) < 0)
			return -ENOMEM;
		forecast_find_useful_jobs(&forecast);
		forecast_add_default_runs(&forecast);
		forecast_simulate_runs(&forecast);
		describe_replay(&writer->pending_text, &forecast);
	}
	const VECTOR(struct forecast_run) runs = { forecast.runs, forecast.run_count };

	json_begin_object(json, "forecast");
	page_flush_text(writer, "note");
	json_u64(json, "recordedJobs", forecast.simulator.recorded_jobs);
	PAGE_COLUMN(writer, "jobs", run, &runs, json_u64(json, NULL, run->jobs));
	PAGE_COLUMN(writer, "wall", run, &runs, json_u64(json, NULL, run->wall_ns));
	PAGE_COLUMN(writer, "memory", run, &runs, json_u64(json, NULL, run->memory_bytes));
	json_end_object(json);
	return 0;
}

int page_write_graph(struct page_writer *writer)
{
	CLEANUP(edge_list_done) struct edge_list edges = { 0 };
	const struct graph *graph = &writer->report.graph;
	struct json *json = &writer->json;

	if (graph->nodes.count && graph_list_edges(graph, &edges) < 0)
		return -ENOMEM;
	write_path(writer);
	json_begin_array(json, "nodeOf");
	for (size_t at = 0; at < writer->model->processes.count; at++) {
		const uint32_t node = graph->nodes.count ? graph->of_process[at] : NO_INDEX;
		const bool is_step = node != NO_INDEX && graph->nodes.items[node].kind == NODE_STEP;

		json_i64(json, NULL, is_step ? (int64_t)node : -1);
	}
	json_end_array(json);
	json_begin_object(json, "nodes");
	PAGE_COLUMN(writer, "process", node, &graph->nodes,
		    json_u64(json, NULL, node->main_process->index));
	PAGE_COLUMN(writer, "own", node, &graph->nodes, json_u64(json, NULL, node->own_ns));
	PAGE_COLUMN(writer, "slack", node, &graph->nodes, json_u64(json, NULL, node->slack_ns));
	json_end_object(json);
	/* An edge without a file stands for the order that the build's description gives. */
	json_begin_object(json, "edges");
	PAGE_COLUMN(writer, "from", edge, &edges.all, json_u64(json, NULL, edge->from));
	PAGE_COLUMN(writer, "to", edge, &edges.all, json_u64(json, NULL, edge->to));
	PAGE_COLUMN(writer, "file", edge, &edges.all,
		    page_text(writer, NULL, path_label(graph->steps, edge_file(edge))));
	json_end_object(json);
	return write_forecast(writer);
}
