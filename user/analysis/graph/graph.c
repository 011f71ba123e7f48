#include "analysis/graph/internal.h"

const struct process *top_process(const struct model *model)
{
	const struct process *top = model->root.pid ? model_find(model, model->root) : NULL;

	if (top)
		return top;
	VECTOR_FOR_EACH(process, &model->processes) {
		if ((*process)->parent)
			continue;
		if (top)
			return NULL;
		top = *process;
	}
	return top;
}

/* Runs the stages up to the naming of the steps. */
static int build_named_nodes(struct steps *steps, const struct process *top, struct graph *graph)
{
	const struct model *model = steps->model;

	*graph = (struct graph){
		.model = model,
		.steps = steps,
		.has_files = (model->capture.flags & CAPTURE_FILES) &&
			     (model->options.keep & MODEL_KEEP_FILES),
		.is_partial = model_is_incomplete(model) || model->loss.lost.processes ||
			      model->loss.gaps || model->loss.drops[DROP_FILES],
	};
	if (graph_divide(graph, top) < 0 || graph_classify_runners(graph) < 0)
		return -ENOMEM;
	if (!graph->has_files)
		return 0;
	return graph_add_file_edges(graph) < 0 ? -ENOMEM : graph_name_steps(graph, steps);
}

int graph_build(struct steps *steps, const struct process *top, struct graph *graph)
{
	if (build_named_nodes(steps, top, graph) < 0 || graph_add_order_edges(graph) < 0)
		return -ENOMEM;
	return graph_find_paths(graph);
}

int steps_build_from_files(const struct model *model, struct steps *steps)
{
	CLEANUP(graph_done) struct graph graph = { 0 };

	if (steps_build(model, steps) < 0)
		return -ENOMEM;
	return model->files.files.count ? build_named_nodes(steps, top_process(model), &graph) : 0;
}

void graph_done(struct graph *graph)
{
	vector_done(&graph->nodes);
	vector_done(&graph->edges);
	vector_done(&graph->runners);
	vector_done(&graph->races);
	vector_done(&graph->path);
	free(MOVE_POINTER(graph->sorted));
	free(MOVE_POINTER(graph->of_process));
	node_lists_done(&graph->reads);
	node_lists_done(&graph->writes);
}

size_t graph_longest_steps(const struct graph *graph, uint32_t *steps, size_t limit)
{
	const struct graph_node *nodes = graph->nodes.items;
	size_t count = 0;

	for (uint32_t node = 0; node < graph->nodes.count; node++) {
		size_t at = count;

		if (nodes[node].kind != NODE_STEP)
			continue;
		for (; at && nodes[node].own_ns > nodes[steps[at - 1]].own_ns; at--)
			if (at < limit)
				steps[at] = steps[at - 1];
		if (at < limit)
			steps[at] = node;
		count = MIN(count + 1, limit);
	}
	return count;
}

static size_t count_on_path(const struct graph *graph, uint64_t longer_than_ns)
{
	size_t count = 0;

	VECTOR_FOR_EACH(step, &graph->path)
		count += graph->nodes.items[*step].own_ns > longer_than_ns;
	return count;
}

size_t graph_longest_on_path(const struct graph *graph, uint32_t *steps, size_t limit)
{
	uint64_t least_ns = 0;
	size_t count = 0;

	/* This searches for the lowest time that at most `limit` steps exceed. */
	for (uint64_t high_ns = graph->span_ns; least_ns < high_ns;) {
		const uint64_t middle_ns = least_ns + (high_ns - least_ns) / 2;

		if (count_on_path(graph, middle_ns) <= limit)
			high_ns = middle_ns;
		else
			least_ns = middle_ns + 1;
	}
	size_t ties = saturating_sub(limit, count_on_path(graph, least_ns));

	VECTOR_FOR_EACH(step, &graph->path) {
		const uint64_t own_ns = graph->nodes.items[*step].own_ns;

		if (count < limit && (own_ns > least_ns || (own_ns == least_ns && ties))) {
			ties -= own_ns == least_ns;
			steps[count++] = *step;
		}
	}
	return count;
}

struct bytes node_target(const struct graph *graph, const struct graph_node *step)
{
	const struct bytes target = target_of(graph->steps, step->main_process);
	const struct image *image = step->main_process->image;

	return target.data || !graph->has_files || !image ? target : text_bytes(image->exe);
}

/* Returns the edge as one between two steps. Its `from` is NO_INDEX if no step comes before. */
static struct graph_edge between_steps(const struct graph *graph, const struct graph_edge *origins,
				       struct graph_edge edge)
{
	if (graph->nodes.items[edge.from].kind == NODE_STEP)
		return edge;
	struct graph_edge origin = origins[edge.from];

	origin.to = edge.to;
	if (edge.kind == EDGE_ORDER)
		origin.kind = EDGE_ORDER;
	return origin;
}

/* Lists the direct edges first, so that an indirect one is left out if it says nothing new. */
static int list_edges_to(const struct graph *graph, const struct graph_node *step,
			 const struct graph_edge *origins, uint32_t *last_linked,
			 struct edge_list *list)
{
	for (uint32_t pass = 0; pass < 2; pass++) {
		for (uint32_t at = 0; at < step->edge_count; at++) {
			const struct graph_edge *given = &edges_to(graph, step)[at];
			const struct graph_edge edge = between_steps(graph, origins, *given);
			const bool is_direct_file =
				edge.from == given->from && edge.kind == EDGE_FILE;

			if (is_direct_file != (pass == 0) || edge.from == NO_INDEX ||
			    (!is_direct_file && last_linked[edge.from] == edge.to + 1))
				continue;
			last_linked[edge.from] = edge.to + 1;
			if (vector_push(&list->all, edge) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

int graph_list_edges(const struct graph *graph, struct edge_list *list)
{
	const size_t count = graph->nodes.count;
	/* For a node that is no step, this is the edge from the step that decides its time. */
	CLEANUP_FREE struct graph_edge *origins = calloc(count + 1, sizeof(*origins));
	CLEANUP_FREE uint32_t *last_linked = calloc(count + 1, sizeof(*last_linked));

	*list = (struct edge_list){ 0 };
	if (!origins || !last_linked)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++) {
		const uint32_t deciding = graph->nodes.items[graph->sorted[at]].deciding_edge;

		origins[graph->sorted[at]] =
			deciding == NO_INDEX ?
				(struct graph_edge){ .from = NO_INDEX } :
				between_steps(graph, origins, graph->edges.items[deciding]);
	}
	VECTOR_FOR_EACH(node, &graph->nodes)
		if (node->kind == NODE_STEP &&
		    list_edges_to(graph, node, origins, last_linked, list) < 0)
			return -ENOMEM;
	return 0;
}

void edge_list_done(struct edge_list *list)
{
	vector_done(&list->all);
}

int node_lists_build(struct node_lists *lists, size_t node_count, const struct node_item *pairs,
		     size_t pair_count, size_t item_limit)
{
	CLEANUP_FREE uint32_t *last_node = calloc(item_limit + 1, sizeof(*last_node));
	CLEANUP_FREE uint32_t *end = calloc(node_count + 1, sizeof(*end));
	uint32_t kept = 0;

	lists->first = calloc(node_count + 1, sizeof(*lists->first));
	lists->items = calloc(pair_count + 1, sizeof(*lists->items));
	if (!last_node || !end || !lists->first || !lists->items)
		return -ENOMEM;
	for (size_t at = 0; at < pair_count; at++)
		end[pairs[at].node + 1]++;
	for (size_t node = 0; node < node_count; node++)
		end[node + 1] += end[node];
	for (size_t at = 0; at < pair_count; at++)
		lists->items[end[pairs[at].node]++] = pairs[at].item;
	for (uint32_t node = 0, at = 0; node < node_count; node++) {
		for (; at < end[node]; at++) {
			const uint32_t item = lists->items[at];

			if (last_node[item] != node + 1)
				lists->items[kept++] = item;
			last_node[item] = node + 1;
		}
		lists->first[node + 1] = kept;
	}
	return 0;
}

void node_lists_done(struct node_lists *lists)
{
	free(MOVE_POINTER(lists->first));
	free(MOVE_POINTER(lists->items));
}
