/*
 * Finds the steps that get faster when job slots are spare. rustc is such a program: its busiest
 * thread compiles the crate, and worker threads then generate the code, each on a slot from cargo.
 * Its task gets the time that it would take without any spare slot, whatever it had when recorded.
 */
#include "analysis/simulate/simulator.h"

enum {
	MOST_WORKERS = 15 /* rustc divides a crate into 16 parts by default */
};

/* Returns the process's task if it is a rustc that cargo's job slots limit, and else NULL. */
static struct task *task_of_rustc(const struct simulator *simulator, const struct process *process)
{
	const struct graph *graph = simulator->graph;
	const uint32_t at = graph->of_process[process->index];

	if (!process->busiest_shares[1] || at == NO_INDEX ||
	    !bytes_is(process_name(process), "rustc"))
		return NULL;
	struct task *task = &simulator->tasks[at];

	if (task->kind != NODE_STEP || task->runner == NO_INDEX || task->cpu_ns <= 0)
		return NULL;
	const struct runner *runner = &graph->runners.items[task->runner];

	return runner->kind == RUNNER_CARGO && runner->pool != NO_INDEX ? task : NULL;
}

void simulator_find_workers(struct simulator *simulator)
{
	const struct model *model = simulator->graph->model;

	for (size_t at = 0; at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);
		struct task *task = task_of_rustc(simulator, process);

		if (!task)
			continue;
		/* The workers' time cannot be divided more finely than the longest of them allows.
		 */
		const uint32_t share = UINT16_MAX - process->busiest_shares[0];
		const uint32_t longest = process->busiest_shares[1];
		const uint32_t at_once = (share + longest / 2) / longest;
		const double workers_ns =
			(double)scale(process_cost(process, COUNTER_CPU_NS), share, UINT16_MAX);

		if (at_once < 2)
			continue;
		task->own_ns = MAX(task->own_ns, task->cpu_ns);
		task->workers =
			(uint16_t)MAX(task->workers, MIN(at_once - 1, (uint32_t)MOST_WORKERS));
		task->workers_share =
			MIN(task->workers_share + (float)(workers_ns / task->own_ns), 1.0F);
	}
}
