/* This file writes the graph as JSON, and in Graphviz's DOT language. */
#include "base/printable.h"
#include "view/describe.h"
#include "view/graph/graph.h"
#include "view/json_model.h"

enum {
	DOT_LABEL_BYTES = 60
};

void json_step_name(struct json *json, const struct graph *graph, const struct graph_node *step)
{
	json_process(json, "id", step->process);
	json_bytes(json, "name", process_name(step->main_process));
	json_bytes(json, "target", node_target(graph, step));
}

/* Lists the files that the step wrote and that were still there at the end. */
static void json_outputs(struct json *json, const struct graph *graph, size_t node)
{
	json_begin_array(json, "outputs");
	FOR_EACH_INDEX(written, &graph->writes, node) {
		const struct file *file = &graph->model->files.files.items[*written];

		if (!file->is_removed)
			json_bytes(json, NULL, text_bytes(file->path));
	}
	json_end_array(json);
}

static void json_steps(struct json *json, const struct graph *graph)
{
	json_begin_array(json, "steps");
	VECTOR_FOR_EACH(step, &graph->nodes) {
		if (step->kind != NODE_STEP)
			continue;
		json_begin_object(json, NULL);
		json_step_name(json, graph, step);
		json_u64(json, "start_ns", step->start_ns);
		json_u64(json, "end_ns", step->end_ns);
		json_u64(json, "cpu_ns", step->cpu_ns);
		json_u64(json, "own_ns", step->own_ns);
		json_u64(json, "slack_ns", step->slack_ns);
		if (graph->has_files)
			json_outputs(json, graph, (size_t)(step - graph->nodes.items));
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_edges(struct json *json, const struct graph *graph, const struct edge_list *edges)
{
	json_begin_array(json, "edges");
	VECTOR_FOR_EACH(edge, &edges->all) {
		json_begin_object(json, NULL);
		json_process(json, "from", graph->nodes.items[edge->from].process);
		json_process(json, "to", graph->nodes.items[edge->to].process);
		json_text(json, "kind", edge->kind == EDGE_FILE ? "file" : "order");
		json_bytes(json, "file", edge_file(edge));
		json_u64(json, "early_ns", edge->early_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

int render_graph_json(FILE *file, const struct graph *graph)
{
	CLEANUP(edge_list_done) struct edge_list edges = { 0 };
	struct json json;

	if (graph_list_edges(graph, &edges) < 0)
		return -ENOMEM;
	json_begin_document(&json, file);
	json_text(&json, "source", graph->has_files ? "files" : "timing");
	json_bool(&json, "partial", graph->is_partial);
	json_u64(&json, "work_ns", graph->work_ns);
	json_u64(&json, "span_ns", graph->span_ns);
	json_u64_or_none(&json, "data_span_ns", graph->data_span_ns, graph->has_files);
	json_u64_or_none(&json, "slots", graph->slots,
			 graph->slots && graph->slots != UNLIMITED_SLOTS);
	json_u64(&json, "slots_full_ns", graph->slots_full_ns);
	json_bool(&json, "critical_path_known", graph_knows_path(graph));
	json_begin_array(&json, "critical_path");
	VECTOR_FOR_EACH(step, &graph->path)
		json_process(&json, NULL, graph->nodes.items[*step].process);
	json_end_array(&json);
	json_steps(&json, graph);
	json_edges(&json, graph, &edges);
	json_loss(&json, &graph->model->loss);
	return json_end_document(&json);
}

/* Appends arbitrary bytes as the inside of a DOT string, in which Graphviz also expands entities.
 */
static void add_dot_text(struct buffer *out, struct bytes text)
{
	CLEANUP(buffer_done) struct buffer printable = { 0 };

	buffer_add_printable(&printable, text, false);
	for (size_t at = 0; at < printable.length; at++) {
		const char byte = printable.data[at];

		if (byte == '"' || byte == '\\')
			buffer_add_char(out, '\\');
		buffer_add_char(out, byte);
		if (byte == '&')
			buffer_add_string(out, "amp;");
	}
	out->failed |= printable.failed;
}

static void add_dot_step(struct buffer *out, const struct graph *graph,
			 const struct graph_node *step, bool is_on_path)
{
	CLEANUP(buffer_done) struct buffer name = { 0 };

	describe_node(&name, graph, step, DOT_LABEL_BYTES);
	buffer_printf(out, "  \"%s\" [label=\"", format_process_id(step->process->id).text);
	add_dot_text(out, buffer_bytes(&name));
	buffer_printf(out, "\\n%s\"%s];\n", format_duration(step->own_ns).text,
		      is_on_path ? ", color=red, penwidth=2" : "");
	out->failed |= name.failed;
}

static void add_dot_edge(struct buffer *out, const struct graph *graph,
			 const struct graph_edge *edge, bool is_on_path)
{
	buffer_printf(out, "  \"%s\" -> \"%s\" [label=\"",
		      format_process_id(graph->nodes.items[edge->from].process->id).text,
		      format_process_id(graph->nodes.items[edge->to].process->id).text);
	add_dot_text(out, path_label(graph->steps, edge_file(edge)));
	buffer_printf(out, "\"%s%s];\n", edge->kind == EDGE_FILE ? "" : ", style=dashed",
		      is_on_path ? ", color=red, penwidth=2" : "");
}

int render_graph_dot(FILE *file, const struct graph *graph)
{
	CLEANUP(edge_list_done) struct edge_list edges = { 0 };
	CLEANUP(buffer_done) struct buffer text = { 0 };
	/* By node, this is its place on the critical path, counted from 1. */
	CLEANUP_FREE uint32_t *places = calloc(graph->nodes.count + 1, sizeof(*places));

	if (!places || graph_list_edges(graph, &edges) < 0)
		return -ENOMEM;
	for (uint32_t at = 0; graph_knows_path(graph) && at < graph->path.count; at++)
		places[graph->path.items[at]] = at + 1;
	buffer_add_string(
		&text, "digraph build {\n  rankdir=LR;\n  labelloc=t;\n  label=\"critical path: ");
	describe_span(&text, graph);
	buffer_add_string(&text, "\";\n  node [shape=box];\n");
	for (size_t at = 0; at < graph->nodes.count; at++)
		if (graph->nodes.items[at].kind == NODE_STEP)
			add_dot_step(&text, graph, &graph->nodes.items[at], places[at]);
	VECTOR_FOR_EACH(edge, &edges.all)
		add_dot_edge(&text, graph, edge,
			     places[edge->from] && places[edge->to] == places[edge->from] + 1);
	buffer_add_string(&text, "}\n");
	if (text.failed)
		return -ENOMEM;
	(void)fwrite(text.data, 1, text.length, file);
	return 0;
}
