/* This file prints the graph for people, and its steps as CSV. */
#include "base/clock.h"
#include "encode/table.h"
#include "view/describe.h"
#include "view/graph/graph.h"

/* Bookkeeping that takes this long is shown like any other step. */
#define LONG_BOOKKEEPING_NS (100 * NS_PER_MS)

enum {
	STEP_NAME_BYTES = 100,
	EARLIER_STEP_BYTES = 40
};

void describe_node(struct buffer *out, const struct graph *graph, const struct graph_node *step,
		   size_t limit_bytes)
{
	describe_step(out, graph->steps, step->main_process, limit_bytes);
	if (step->later_lines)
		buffer_printf(out, "[+%u]", step->later_lines);
}

void describe_span(struct buffer *out, const struct graph *graph)
{
	if (!graph_knows_path(graph)) {
		buffer_add_string(out, "unknown: ");
		if (graph->slots == 1)
			buffer_add_string(out, "the one job slot was");
		else
			buffer_printf(out, "all %u job slots were", graph->slots);
		buffer_printf(out, " full for %s", format_duration(graph->slots_full_ns).text);
		return;
	}
	buffer_printf(out, "%s%s%s step%s, %s of the %s of work",
		      graph->is_partial ? "partial: " : "",
		      graph->has_files ? "" : "inferred from timing: ",
		      format_count(graph->path.count).text, graph->path.count == 1 ? "" : "s",
		      format_duration(graph->span_ns).text, format_duration(graph->work_ns).text);
}

static void print_overview(const struct output *output, const struct graph *graph, size_t edges)
{
	CLEANUP(buffer_done) struct buffer line = { 0 };

	buffer_printf(&line, "steps          %s, with %s edge%s from %s",
		      format_count(graph->step_count).text, format_count(edges).text,
		      edges == 1 ? "" : "s", graph->has_files ? "their files" : "timing alone");
	output_line(output, buffer_bytes(&line), STYLE_PLAIN);
	line.length = 0;
	buffer_add_string(&line, "critical path  ");
	describe_span(&line, graph);
	output_line(output, buffer_bytes(&line), STYLE_PLAIN);
	line.length = 0;
	if (!graph_knows_path(graph))
		buffer_add_string(&line, "               " FILES_ADVICE);
	else if (graph->span_ns)
		buffer_printf(&line, "parallelism    at most %.1f steps at once, on average",
			      (double)graph->work_ns / (double)graph->span_ns);
	output_line(output, buffer_bytes(&line), STYLE_PLAIN);
	if (!graph->has_files || graph->data_span_ns >= scale(graph->span_ns, 99, 100))
		return;
	line.length = 0;
	buffer_printf(&line, "files alone    would allow a critical path of %s",
		      format_duration(graph->data_span_ns).text);
	output_line(output, buffer_bytes(&line), STYLE_PLAIN);
}

/* Returns the edge, of those in the list that lead to the step, that lets it start last. */
static const struct graph_edge *latest_edge(const struct graph *graph,
					    const struct edge_list *edges,
					    const uint32_t *first_edges, uint32_t step)
{
	const struct graph_edge *latest = NULL;
	uint64_t latest_ns = 0;

	for (size_t at = first_edges[step];
	     at < edges->all.count && edges->all.items[at].to == step; at++) {
		const struct graph_edge *edge = &edges->all.items[at];
		const struct graph_node *from = &graph->nodes.items[edge->from];
		const uint64_t ready_ns =
			saturating_sub(from->earliest_ns + from->own_ns, edge->early_ns);

		if (!latest || ready_ns > latest_ns) {
			latest = edge;
			latest_ns = ready_ns;
		}
	}
	return latest;
}

static void describe_wait(struct buffer *out, const struct graph *graph,
			  const struct graph_edge *edge)
{
	if (edge && edge->kind == EDGE_FILE) {
		buffer_add_bytes(out, path_label(graph->steps, edge_file(edge)));
	} else if (edge) {
		buffer_add_string(out, "(order) ");
		describe_step(out, graph->steps, graph->nodes.items[edge->from].main_process,
			      EARLIER_STEP_BYTES);
	}
}

static int print_steps(const struct output *output, const struct graph *graph,
		       const struct edge_list *edges, const uint32_t *first_edges,
		       const uint32_t *steps, size_t count)
{
	static const struct column columns[] = {
		{ .heading = "START", .is_number = true, .drop_order = 2 },
		{ .heading = "OWN", .is_number = true },
		{ .heading = "CPU", .is_number = true, .drop_order = 3 },
		{ .heading = "SLACK", .is_number = true, .drop_order = 1 },
		{ .heading = "STEP", .can_shrink = true },
		{ .heading = "WAITED FOR", .can_shrink = true },
	};
	CLEANUP(buffer_done) struct buffer text = { 0 };
	bool has_later_lines = false;
	struct table *table = table_new(output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++) {
		const struct graph_node *step = &graph->nodes.items[steps[at]];

		table_printf(table, STYLE_PLAIN, "%.3fs",
			     (double)saturating_sub(step->start_ns, graph->model->first_ns) / 1e9);
		table_number(table, step->own_ns, UNIT_NS);
		table_number(table, step->cpu_ns, UNIT_NS);
		table_string(table,
			     graph_knows_path(graph) ? format_duration(step->slack_ns).text : "-");
		text.length = 0;
		describe_node(&text, graph, step, STEP_NAME_BYTES);
		table_key(table, buffer_bytes(&text));
		has_later_lines |= step->later_lines > 0;
		text.length = 0;
		describe_wait(&text, graph, latest_edge(graph, edges, first_edges, steps[at]));
		table_text(table, buffer_bytes(&text), STYLE_PLAIN);
	}
	const int result = table_finish(table);

	if (has_later_lines)
		output_paragraph(
			output, "[+N]: with N later lines of its recipe, and what those waited for",
			STYLE_DIM);
	return text.failed ? -ENOMEM : result;
}

static int least_slack_first(const void *left, const void *right, void *context)
{
	const struct graph *graph = context;
	const struct graph_node *a = &graph->nodes.items[*(const uint32_t *)left];
	const struct graph_node *b = &graph->nodes.items[*(const uint32_t *)right];
	const int by_slack = graph_knows_path(graph) ? COMPARE(a->slack_ns, b->slack_ns) : 0;

	return by_slack ?: COMPARE(b->own_ns, a->own_ns) ?: COMPARE(a, b);
}

/* Returns the steps that are not marked, with the least slack first. The caller frees them. */
static uint32_t *rank_steps(const struct graph *graph, const bool *is_left_out, size_t *ret_count)
{
	uint32_t *steps = calloc(graph->step_count + 1, sizeof(*steps));

	*ret_count = 0;
	for (uint32_t at = 0; steps && at < graph->nodes.count; at++)
		if (graph->nodes.items[at].kind == NODE_STEP && !(is_left_out && is_left_out[at]))
			steps[(*ret_count)++] = at;
	if (steps)
		qsort_r(steps, *ret_count, sizeof(*steps), least_slack_first, (void *)graph);
	return steps;
}

void print_list_heading(const struct output *output, const char *heading, size_t shown,
			size_t count)
{
	CLEANUP(buffer_done) struct buffer line = { 0 };

	buffer_add_string(&line, heading);
	if (shown < count)
		buffer_printf(&line, " (%s of %s; see --top)", format_count(shown).text,
			      format_count(count).text);
	(void)fputc('\n', output->file);
	output_line(output, buffer_bytes(&line), STYLE_BOLD);
}

/* A step is minor if it is brief bookkeeping, or if it wrote nothing and took under 1% of the span.
 */
static bool is_minor(const struct graph *graph, uint32_t at)
{
	const struct graph_node *step = &graph->nodes.items[at];

	if (is_bookkeeping(step->main_process))
		return step->own_ns < LONG_BOOKKEEPING_NS;
	return graph->has_files && !list_length(&graph->writes, at) &&
	       step->own_ns < graph->span_ns / 100;
}

/* Removes the minor steps from the list, and returns how many steps are left. */
static size_t drop_minor_steps(const struct graph *graph, uint32_t *steps, size_t count)
{
	size_t kept = 0;

	for (size_t at = 0; at < count; at++)
		if (!is_minor(graph, steps[at]))
			steps[kept++] = steps[at];
	return kept;
}

int render_graph_table(const struct output *output, const struct graph *graph, size_t top,
		       bool has_minor_steps)
{
	CLEANUP(edge_list_done) struct edge_list edges = { 0 };
	CLEANUP_FREE uint32_t *first_edges = calloc(graph->nodes.count + 1, sizeof(*first_edges));
	CLEANUP_FREE bool *is_on_path = calloc(graph->nodes.count + 1, sizeof(*is_on_path));
	CLEANUP_FREE uint32_t *steps = calloc(graph->path.count + 1, sizeof(*steps));
	const bool has_path = graph_knows_path(graph) && graph->path.count;
	size_t count = 0;

	if (!first_edges || !is_on_path || !steps || graph_list_edges(graph, &edges) < 0)
		return -ENOMEM;
	for (size_t at = edges.all.count; at-- > 0;)
		first_edges[edges.all.items[at].to] = (uint32_t)at;
	print_overview(output, graph, edges.all.count);
	if (has_path) {
		VECTOR_FOR_EACH(step, &graph->path)
			is_on_path[*step] = true;
		count = graph_longest_on_path(graph, steps, top);
		count = has_minor_steps ? count : drop_minor_steps(graph, steps, count);
		print_list_heading(output, "Critical path", count, graph->path.count);
		if (print_steps(output, graph, &edges, first_edges, steps, count) < 0)
			return -ENOMEM;
	}
	CLEANUP_FREE uint32_t *others = rank_steps(graph, is_on_path, &count);

	if (!others || !count)
		return others ? 0 : -ENOMEM;
	const size_t shown =
		MIN(top, has_minor_steps ? count : drop_minor_steps(graph, others, count));

	print_list_heading(output, has_path ? "Other steps, by slack" : "Steps, by own time", shown,
			   count);
	return print_steps(output, graph, &edges, first_edges, others, shown);
}

int render_graph_csv(const struct output *output, const struct graph *graph, size_t top)
{
	static const struct column columns[] = {
		{ .key = "id" },       { .key = "name" },     { .key = "target" },
		{ .key = "start_ns" }, { .key = "end_ns" },   { .key = "cpu_ns" },
		{ .key = "own_ns" },   { .key = "slack_ns" },
	};
	size_t count = 0;
	CLEANUP_FREE uint32_t *steps = rank_steps(graph, NULL, &count);
	struct table *table =
		steps ? table_new(output, FORMAT_CSV, columns, ARRAY_SIZE(columns)) : NULL;

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < MIN(count, top); at++) {
		const struct graph_node *step = &graph->nodes.items[steps[at]];

		table_string(table, format_process_id(step->process->id).text);
		table_text(table, process_name(step->main_process), STYLE_PLAIN);
		table_text(table, node_target(graph, step), STYLE_PLAIN);
		table_number(table, step->start_ns, UNIT_NS);
		table_number(table, step->end_ns, UNIT_NS);
		table_number(table, step->cpu_ns, UNIT_NS);
		table_number(table, step->own_ns, UNIT_NS);
		table_number(table, step->slack_ns, UNIT_NS);
	}
	return table_finish(table);
}
