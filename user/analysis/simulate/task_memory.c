/* Gives each task the memory that its processes needed. */
#include "analysis/footprint.h"
#include "analysis/simulate/heap.h"
#include "analysis/simulate/simulator.h"
#include "model/metric.h"

/* Returns each process's peak, by index, or NULL. Without a footprint, that is its peak of RSS. */
static uint64_t *list_peaks(const struct model *model)
{
	const struct footprint *footprint = footprint_of(model);
	uint64_t *peaks = calloc(model->processes.count + 1, sizeof(*peaks));

	for (size_t at = 0; peaks && !footprint && at < model->processes.count; at++)
		peaks[at] = metric_read(model, model_visit(model, at), METRIC_RSS).value;
	for (size_t at = 0; peaks && footprint && at < footprint->peaks.count; at++) {
		const struct memory_holder *holder = &footprint->peaks.items[at];
		const struct process *process = model_find(model, holder->id);

		if (process)
			peaks[process->index] = MAX(peaks[process->index], holder->bytes);
	}
	/* A fork can have copied a page of its parent's at each fault, without any sample seeing
	 * it. */
	for (size_t at = 0; peaks && footprint && at < model->processes.count; at++) {
		const struct process *process = model->processes.items[at];

		if (!has_own_command(process) && older_parent(process))
			peaks[at] = MAX(peaks[at],
					MIN(scale(process_cost(process, COUNTER_MINOR_FAULTS),
						  model->capture.page_bytes, 1),
					    peaks[process->parent->index]));
	}
	return peaks;
}

/*
 * A task's memory is the largest sum of the peaks of those of its processes that lived at once. It
 * cannot be more than the whole recording can have held.
 */
int simulator_add_memory(struct simulator *simulator)
{
	const struct graph *graph = simulator->graph;
	const struct model *model = graph->model;
	const struct footprint *footprint = footprint_of(model);
	const uint64_t most_bytes =
		footprint && !footprint->is_partial ? footprint->high_bytes : UINT64_MAX;
	CLEANUP_FREE uint64_t *peaks = list_peaks(model);
	CLEANUP_FREE uint64_t *held_bytes = calloc(simulator->count + 1, sizeof(*held_bytes));
	CLEANUP_FREE struct heap_item *room = calloc(model->processes.count + 1, sizeof(*room));
	struct heap living = { room }; /* by their ends */

	if (!peaks || !held_bytes || !room)
		return -ENOMEM;
	for (uint32_t at = 0; at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);
		const uint64_t start_ns = process->id.start_ns;
		const uint64_t end_ns =
			MAX(process->exit_info.end_ns ?: UINT64_MAX, saturating_add(start_ns, 1));
		const uint32_t task = graph->of_process[at];

		if (!peaks[at] || task == NO_INDEX)
			continue;
		while (living.count && living.items[0].key <= (double)start_ns) {
			const uint32_t ended = heap_pop(&living);

			held_bytes[graph->of_process[ended]] -= peaks[ended];
		}
		heap_push(&living, (double)end_ns, at);
		held_bytes[task] += peaks[at];
		simulator->tasks[task].bytes =
			MAX(simulator->tasks[task].bytes, MIN(held_bytes[task], most_bytes));
	}
	return 0;
}
