#include "export/trace/flows.h"

int process_flows_build(struct steps *steps, struct process_flows *flows)
{
	CLEANUP(graph_done) struct graph graph = { 0 };
	CLEANUP(edge_list_done) struct edge_list edges = { 0 };
	const size_t processes = steps->model->processes.count;

	if (graph_build(steps, top_process(steps->model), &graph) < 0 ||
	    graph_list_edges(&graph, &edges) < 0)
		return -ENOMEM;
	CLEANUP_FREE struct node_item *out = calloc(edges.all.count + 1, sizeof(*out));
	CLEANUP_FREE struct node_item *in = calloc(edges.all.count + 1, sizeof(*in));
	CLEANUP_FREE uint32_t *last_linked = calloc(graph.nodes.count + 1, sizeof(*last_linked));
	uint32_t count = 0;

	if (!out || !in || !last_linked)
		return -ENOMEM;
	VECTOR_FOR_EACH(edge, &edges.all) {
		const struct process *from = graph.nodes.items[edge->from].main_process;
		const struct process *to = graph.nodes.items[edge->to].main_process;

		/* Two steps get one flow, however many files link them. None can lead backwards. */
		if (last_linked[edge->from] == edge->to + 1 || from->id.start_ns >= to->id.start_ns)
			continue;
		last_linked[edge->from] = edge->to + 1;
		out[count] = (struct node_item){ from->index, count + 1 };
		in[count] = (struct node_item){ to->index, count + 1 };
		count++;
	}
	if (node_lists_build(&flows->out, processes, out, count, count + 1) < 0)
		return -ENOMEM;
	return node_lists_build(&flows->in, processes, in, count, count + 1);
}

void process_flows_done(struct process_flows *flows)
{
	node_lists_done(&flows->out);
	node_lists_done(&flows->in);
}

static struct flows flows_at(const struct node_lists *lists, uint32_t index)
{
	if (!lists->first)
		return (struct flows){ 0 };
	return (struct flows){ lists->items + lists->first[index], list_length(lists, index) };
}

void slice_add_flows(struct slice *slice, const struct process_flows *flows,
		     const struct process *process)
{
	slice->flows_out = flows_at(&flows->out, process->index);
	slice->flows_in = flows_at(&flows->in, process->index);
}
