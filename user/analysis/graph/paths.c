/* Finds the longest chains of the graph, and how far each step is from being on one. */
#include "analysis/graph/internal.h"

/* Sorts the edges by `to`, in linear time, and tells each node where its own are. */
static int group_edges(struct graph *graph)
{
	struct graph_edge *grouped = calloc(graph->edges.count + 1, sizeof(*grouped));
	uint32_t first = 0;

	if (!grouped)
		return -ENOMEM;
	VECTOR_FOR_EACH(node, &graph->nodes)
		node->edge_count = 0;
	VECTOR_FOR_EACH(edge, &graph->edges)
		if (edge->from != NO_INDEX)
			graph->nodes.items[edge->to].edge_count++;
	VECTOR_FOR_EACH(node, &graph->nodes) {
		node->first_edge = first;
		first += node->edge_count;
		node->edge_count = 0;
	}
	VECTOR_FOR_EACH(edge, &graph->edges) {
		struct graph_node *to = &graph->nodes.items[edge->to];

		if (edge->from != NO_INDEX)
			grouped[to->first_edge + to->edge_count++] = *edge;
	}
	vector_done(&graph->edges);
	graph->edges.items = grouped;
	graph->edges.count = graph->edges.capacity = first;
	return 0;
}

/*
 * Sorts the nodes by a depth-first search. Two steps that ran at once can each have read the
 * other's file, so an edge that would close a cycle is removed.
 */
static int sort_nodes(struct graph *graph)
{
	const uint32_t count = (uint32_t)graph->nodes.count;
	/* This is 0 before a node is reached, then 1 + the edges followed, and at last NO_INDEX. */
	CLEANUP_FREE uint32_t *progress = calloc((size_t)count + 1, sizeof(*progress));
	CLEANUP_FREE uint32_t *stack = calloc((size_t)count + 1, sizeof(*stack));
	uint32_t sorted = 0;
	bool had_cycle = false;

	graph->sorted = calloc((size_t)count + 1, sizeof(*graph->sorted));
	if (!progress || !stack || !graph->sorted)
		return -ENOMEM;
	for (uint32_t first = 0, depth = 0; first < count; first++) {
		if (!progress[first]) {
			stack[depth++] = first;
			progress[first] = 1;
		}
		while (depth) {
			const uint32_t at = stack[depth - 1];
			const struct graph_node *node = &graph->nodes.items[at];

			if (progress[at] > node->edge_count) {
				progress[at] = NO_INDEX;
				graph->sorted[sorted++] = stack[--depth];
				continue;
			}
			struct graph_edge *edge =
				&graph->edges.items[node->first_edge + progress[at]++ - 1];

			if (!progress[edge->from]) {
				stack[depth++] = edge->from;
				progress[edge->from] = 1;
			} else if (progress[edge->from] != NO_INDEX) {
				edge->from = NO_INDEX;
				had_cycle = true;
			}
		}
	}
	return had_cycle ? group_edges(graph) : 0;
}

/* Returns when the edge lets its `to` start, if its `from` starts and lasts as given. */
static uint64_t ready_ns(const struct graph_edge *edge, uint64_t finish_ns, uint64_t own_ns)
{
	return finish_ns - MIN(edge->early_ns, own_ns);
}

/* `own_ns` may be NULL, for the nodes' own times. */
static uint64_t find_span(const struct graph *graph, const uint64_t *own_ns, bool has_order,
			  uint64_t *finish_ns)
{
	uint64_t span_ns = 0;

	for (size_t rank = 0; rank < graph->nodes.count; rank++) {
		const uint32_t at = graph->sorted[rank];
		const struct graph_node *node = &graph->nodes.items[at];
		uint64_t start_ns = 0;

		for (uint32_t each = 0; each < node->edge_count; each++) {
			const struct graph_edge *edge = &edges_to(graph, node)[each];
			const uint64_t before_ns =
				own_ns ? own_ns[edge->from] : graph->nodes.items[edge->from].own_ns;

			if (has_order || edge->kind != EDGE_ORDER)
				start_ns = MAX(start_ns,
					       ready_ns(edge, finish_ns[edge->from], before_ns));
		}
		finish_ns[at] = saturating_add(start_ns, own_ns ? own_ns[at] : node->own_ns);
		span_ns = MAX(span_ns, finish_ns[at]);
	}
	return span_ns;
}

uint64_t graph_span_with(const struct graph *graph, const uint64_t *own_ns, uint64_t *finish_ns)
{
	return find_span(graph, own_ns, true, finish_ns);
}

/* Of edges that allow the same start, a file edge says the most. */
static void find_deciding_edge(struct graph *graph, struct graph_node *node,
			       const uint64_t *finish_ns)
{
	node->deciding_edge = NO_INDEX;
	for (uint32_t at = node->first_edge; at < node->first_edge + node->edge_count; at++) {
		const struct graph_edge *edge = &graph->edges.items[at];

		if (ready_ns(edge, finish_ns[edge->from], graph->nodes.items[edge->from].own_ns) ==
			    node->earliest_ns &&
		    (node->deciding_edge == NO_INDEX ||
		     edge->kind < graph->edges.items[node->deciding_edge].kind))
			node->deciding_edge = at;
	}
}

/* Goes from the last nodes to the first, and passes each one's slack on to those that it waits for.
 */
static void find_slack(struct graph *graph, const uint64_t *finish_ns)
{
	for (size_t at = 0; at < graph->nodes.count; at++) {
		struct graph_node *node = &graph->nodes.items[at];

		node->earliest_ns = finish_ns[at] - node->own_ns;
		node->slack_ns = graph->span_ns - finish_ns[at];
		find_deciding_edge(graph, node, finish_ns);
	}
	for (size_t rank = graph->nodes.count; rank-- > 0;) {
		const struct graph_node *node = &graph->nodes.items[graph->sorted[rank]];

		for (uint32_t at = 0; at < node->edge_count; at++) {
			const struct graph_edge *edge = &edges_to(graph, node)[at];
			struct graph_node *from = &graph->nodes.items[edge->from];
			const uint64_t spare_ns =
				saturating_sub(node->earliest_ns,
					       ready_ns(edge, finish_ns[edge->from], from->own_ns));

			from->slack_ns =
				MIN(from->slack_ns, saturating_add(node->slack_ns, spare_ns));
		}
	}
}

static int trace_path(struct graph *graph, const uint64_t *finish_ns)
{
	uint32_t at = NO_INDEX;

	for (size_t rank = 0; rank < graph->nodes.count; rank++)
		if (finish_ns[graph->sorted[rank]] == graph->span_ns &&
		    graph->nodes.items[graph->sorted[rank]].kind == NODE_STEP)
			at = graph->sorted[rank];
	while (at != NO_INDEX) {
		const struct graph_node *node = &graph->nodes.items[at];

		if (node->kind == NODE_STEP && vector_push(&graph->path, at) < 0)
			return -ENOMEM;
		at = node->deciding_edge == NO_INDEX ? NO_INDEX :
						       graph->edges.items[node->deciding_edge].from;
	}
	for (size_t low = 0, high = graph->path.count; low + 1 < high; low++, high--) {
		const uint32_t step = graph->path.items[low];

		graph->path.items[low] = graph->path.items[high - 1];
		graph->path.items[high - 1] = step;
	}
	return 0;
}

int graph_find_paths(struct graph *graph)
{
	CLEANUP_FREE uint64_t *finish_ns = calloc(graph->nodes.count + 1, sizeof(*finish_ns));

	if (!finish_ns || group_edges(graph) < 0 || sort_nodes(graph) < 0)
		return -ENOMEM;
	graph->data_span_ns = find_span(graph, NULL, false, finish_ns);
	graph->span_ns = find_span(graph, NULL, true, finish_ns);
	find_slack(graph, finish_ns);
	return trace_path(graph, finish_ns);
}
