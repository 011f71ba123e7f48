/*
 * Finds a step that many others waited for without reading its files, such as the generator of a
 * header that only one source includes. That one source keeps the critical path as long as it was,
 * so only a simulation with the build's job slots shows what the others would gain.
 */
#include "analysis/build/findings_internal.h"
#include "analysis/simulate/simulator.h"

/* Returns whether a build tool's rule, and not a script or a recipe, made one step wait for
 * another. */
static bool is_needless_prerequisite(const struct graph *graph, const struct graph_edge *edge)
{
	const struct graph_node *from = &graph->nodes.items[edge->from];
	const struct graph_node *to = &graph->nodes.items[edge->to];

	if (edge->kind != EDGE_ORDER || from->kind != NODE_STEP || to->kind != NODE_STEP ||
	    to->previous_line || to->runner == NO_INDEX)
		return false;
	const struct runner *runner = &graph->runners.items[to->runner];

	return runner->kind != RUNNER_SCRIPT && runner->runs_in_parallel;
}

/* Simulates the recorded run without the order edges from that node, which can be NO_INDEX. */
static int simulate_without(const struct graph *graph, uint32_t node, uint64_t *ret_wall_ns)
{
	CLEANUP(simulator_done) struct simulator simulator = { 0 };

	if (simulator_init(&simulator, graph, node) < 0)
		return -ENOMEM;
	*ret_wall_ns = simulate(&simulator, recorded_scenario(&simulator)).wall_ns;
	return 0;
}

/*
 * Returns how long the step ran after the runner's previous job had ended. Before that, those that
 * waited for it may also have been waiting for that job, which the graph's edges do not show.
 */
static uint64_t awaited_alone_ns(const struct graph *graph, const struct graph_node *step)
{
	uint64_t since_ns = step->start_ns;

	VECTOR_FOR_EACH(other, &graph->nodes)
		if (other != step && other->runner == step->runner && other->end_ns <= step->end_ns)
			since_ns = MAX(since_ns, other->end_ns);
	return MIN(step->end_ns - since_ns, step->own_ns);
}

bool makes_directory_or_link(const struct graph *graph, uint32_t node)
{
	static const char *const names[] = { "mkdir", "ln" };

	for (size_t at = 0; at < graph->model->processes.count; at++)
		if (graph->of_process[at] == node &&
		    is_named_any(graph->model->processes.items[at], names, ARRAY_SIZE(names)))
			return true;
	return false;
}

int find_shared_prerequisite(const struct report *report, struct findings *findings)
{
	const struct graph *graph = &report->graph;
	const struct graph_node *nodes = graph->nodes.items;
	CLEANUP_FREE uint32_t *waiters = calloc(graph->nodes.count, sizeof(*waiters));
	struct finding finding = { .kind = FINDING_SERIALIZED, .cause = CAUSE_SHARED_PREREQUISITE };
	uint32_t longest = NO_INDEX;
	uint64_t before_ns, after_ns;

	if (!waiters)
		return -ENOMEM;
	VECTOR_FOR_EACH(edge, &graph->edges) {
		if (!is_needless_prerequisite(graph, edge))
			continue;
		waiters[edge->from]++;
		if (longest == NO_INDEX || nodes[edge->from].own_ns > nodes[longest].own_ns)
			longest = edge->from;
	}
	if (longest == NO_INDEX || !is_significant(report, nodes[longest].own_ns))
		return 0;
	if (simulate_without(graph, NO_INDEX, &before_ns) < 0 ||
	    simulate_without(graph, longest, &after_ns) < 0)
		return -ENOMEM;
	finding.count = waiters[longest];
	finding.amount = nodes[longest].own_ns;
	finding.stake_ns =
		MIN(saturating_sub(before_ns, after_ns), awaited_alone_ns(graph, &nodes[longest]));
	if (makes_directory_or_link(graph, longest))
		finding.cause = CAUSE_UNSEEN_PREREQUISITE;
	finding_add_evidence(&finding, nodes[longest].main_process, finding.amount, 1);
	findings_add_if_significant(findings, report, &finding);
	return 0;
}
