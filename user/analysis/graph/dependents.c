#include "analysis/graph/dependents.h"

/* Many headers are read by the very same steps, so the sum for each set of steps is kept. */
struct known_set {
	struct bytes steps;
	struct rebuild rebuild;
};

int dependents_begin(struct dependents *dependents, const struct graph *graph)
{
	const size_t count = graph->nodes.count;
	CLEANUP_FREE struct node_item *pairs = calloc(graph->edges.count + 1, sizeof(*pairs));
	size_t pair_count = 0;

	*dependents = (struct dependents){ .graph = graph,
					   .of_step = calloc(count + 1, sizeof(struct rebuild)),
					   .queue = calloc(count + 1, sizeof(uint32_t)),
					   .visited_in = calloc(count + 1, sizeof(uint32_t)) };
	if (!pairs || !dependents->of_step || !dependents->queue || !dependents->visited_in)
		return -ENOMEM;
	VECTOR_FOR_EACH(edge, &graph->edges)
		if (edge->kind == EDGE_FILE && graph->nodes.items[edge->to].kind == NODE_STEP)
			pairs[pair_count++] = (struct node_item){ edge->from, edge->to };
	return node_lists_build(&dependents->readers, count, pairs, pair_count, count);
}

void dependents_done(struct dependents *dependents)
{
	node_lists_done(&dependents->readers);
	free(dependents->of_step);
	free(dependents->queue);
	free(dependents->visited_in);
	hash_set_done(&dependents->known_sets);
	arena_done(&dependents->memory);
}

static void visit(struct dependents *dependents, uint32_t step, size_t *queued)
{
	if (dependents->visited_in[step] != dependents->searches)
		dependents->queue[(*queued)++] = step;
	dependents->visited_in[step] = dependents->searches;
}

static struct rebuild search(struct dependents *dependents, const uint32_t *steps, size_t count)
{
	struct rebuild sum = { 0 };
	size_t queued = 0;

	dependents->searches++;
	for (size_t at = 0; at < count; at++)
		visit(dependents, steps[at], &queued);
	for (; sum.steps < queued; sum.steps++) {
		const uint32_t step = dependents->queue[sum.steps];

		sum.cpu_ns =
			saturating_add(sum.cpu_ns, dependents->graph->nodes.items[step].cpu_ns);
		FOR_EACH_INDEX(reader, &dependents->readers, step)
			visit(dependents, *reader, &queued);
	}
	return sum;
}

/*
 * A step with one reader costs what that reader does, and its own time. So only the end of a chain
 * of such steps needs a search, and a long chain takes no more than linear time.
 */
static struct rebuild sum_from_step(struct dependents *dependents, uint32_t first)
{
	const struct node_lists *readers = &dependents->readers;
	const struct graph_node *nodes = dependents->graph->nodes.items;
	struct rebuild *sums = dependents->of_step;
	struct rebuild chain = { 0 };
	uint32_t last = first;

	for (; !sums[last].steps && list_length(readers, last) == 1;
	     last = readers->items[readers->first[last]])
		chain = (struct rebuild){ chain.steps + 1,
					  saturating_add(chain.cpu_ns, nodes[last].cpu_ns) };
	if (!sums[last].steps)
		sums[last] = search(dependents, &last, 1);
	for (uint32_t at = first; at != last; at = readers->items[readers->first[at]]) {
		sums[at] = (struct rebuild){ sums[last].steps + chain.steps--,
					     saturating_add(sums[last].cpu_ns, chain.cpu_ns) };
		chain.cpu_ns = saturating_sub(chain.cpu_ns, nodes[at].cpu_ns);
	}
	return sums[first];
}

static bool has_steps(const void *item, const void *key)
{
	return bytes_equal(((const struct known_set *)item)->steps, *(const struct bytes *)key);
}

int dependents_sum(struct dependents *dependents, const struct node_lists *lists, uint32_t list,
		   struct rebuild *ret_rebuild)
{
	const uint32_t *steps = lists->items + lists->first[list];
	const size_t count = list_length(lists, list);
	const struct bytes key = { (const char *)steps, count * sizeof(*steps) };

	if (count == 1) {
		*ret_rebuild = sum_from_step(dependents, *steps);
		return 0;
	}
	struct known_set *set =
		hash_set_find(&dependents->known_sets, hash_bytes(key), has_steps, &key);

	if (!set) {
		set = arena_alloc(&dependents->memory, sizeof(*set));
		if (!set || hash_set_add(&dependents->known_sets, hash_bytes(key), set) < 0)
			return -ENOMEM;
		*set = (struct known_set){ key, search(dependents, steps, count) };
	}
	*ret_rebuild = set->rebuild;
	return 0;
}
