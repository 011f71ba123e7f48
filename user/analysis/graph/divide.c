/* Divides the processes into runners and steps. */
#include "analysis/build/args_summary.h"
#include "analysis/graph/internal.h"
#include "base/clock.h"

/* The members of a pipeline start within this time of each other, and end so too. */
#define PIPELINE_NS (100 * NS_PER_MS)
/* A later line of a recipe counts as longer only by this much, so that noise does not decide. */
#define LONGER_LINE_NS (50 * NS_PER_MS)

enum {
	MOST_NODES_PER_PROCESS = 3 /* the start and the end of a runner, and its last step */
};

/* This sums up a process's children. Processes are given by index, and 0 means none. */
struct family {
	uint64_t children_ns;	   /* the sum of their lifetimes */
	uint32_t longest;	   /* the longest of them */
	uint32_t longest_target;   /* the longest of those that hold a target */
	uint32_t first_target;	   /* the earliest of those */
	uint32_t latest_runner;	   /* the end node of the latest that became a runner */
	bool has_runner;	   /* one of them is a runner */
	bool has_parallel_targets; /* two of those that hold a target ran at once */
	bool is_runner;
	bool has_output; /* it or a descendant names a target, or opened a file for writing */
	bool is_at_top;	 /* it is the top process, or one of a chain of only children below it */
};

struct division {
	struct graph *graph;
	const struct process *top;
	struct family *families;  /* by process index */
	uint32_t *previous_lines; /* by process index; see find_previous_lines() */
	uint32_t *runner_of;	  /* by process index; valid for the runners */
	/* By node, this is the longest that one of its processes waited for a CPU. */
	uint64_t *most_queue_ns;
	uint64_t start_ns;
	uint64_t end_ns;
};

static void division_done(struct division *division)
{
	free(division->families);
	free(division->previous_lines);
	free(division->runner_of);
	free(division->most_queue_ns);
}

static uint64_t start_of(const struct division *division, const struct process *process)
{
	return MAX(process->id.start_ns, division->start_ns);
}

static uint64_t end_of(const struct division *division, const struct process *process)
{
	return MAX(process->exit_info.end_ns ?: division->end_ns, start_of(division, process));
}

static uint64_t life_ns(const struct division *division, uint32_t index)
{
	const struct process *process = division->graph->model->processes.items[index];

	return end_of(division, process) - start_of(division, process);
}

/* Returns whether the process starts jobs wherever it stands. Its children are summed up already.
 */
static bool runs_jobs(const struct family *family, const struct process *process)
{
	if (is_make(process))
		return true;
	if (!process->children)
		return false;
	/* A recipe often calls xargs for one command, only to keep the command line short. */
	if (is_build_tool(process))
		return process->children > 1 || !bytes_is(process_name(process), "xargs");
	return (family->has_runner || family->has_parallel_targets) && !is_configuring(process);
}

static void keep_longer(const struct division *division, uint32_t *longest, uint32_t index)
{
	if (!*longest || life_ns(division, index) >= life_ns(division, *longest))
		*longest = index;
}

/* Goes from the youngest process to the oldest, so children come before their parents. */
static void sum_up_families(struct division *division)
{
	const struct steps *steps = division->graph->steps;

	VECTOR_FOR_EACH(write, &steps->model->files.writes) {
		const struct process *writer = model_find(steps->model, write->process);

		if (writer && write->kind != WRITE_INHERITED &&
		    !is_cache_file(text_bytes(write->path)))
			division->families[writer->index].has_output = true;
	}
	for (uint32_t at = (uint32_t)steps->model->processes.count; at-- > 0;) {
		const struct process *process = model_visit_back(steps->model, at);
		const struct step *step = step_at(steps, at);
		struct family *family = &division->families[at];

		if (step && step->head != process)
			continue;
		family->is_runner =
			!step && !is_probe(steps, process) && runs_jobs(family, process);
		if (!older_parent(process))
			continue;
		struct family *parent = &division->families[process->parent->index];

		family->has_output |= step != NULL;
		parent->has_output |= family->has_output;
		parent->has_runner |= family->is_runner;
		parent->children_ns = saturating_add(parent->children_ns, life_ns(division, at));
		keep_longer(division, &parent->longest, at);
		if (!step && !family->longest_target)
			continue;
		parent->has_parallel_targets |=
			parent->first_target &&
			end_of(division, process) >
				start_of(division,
					 steps->model->processes.items[parent->first_target]);
		parent->first_target = at;
		keep_longer(division, &parent->longest_target, at);
	}
}

static bool is_unnamed_shell(const struct process *process)
{
	return !(process->flags & PROCESS_OWN_IMAGE) ||
	       (tool_role(process_name(process)) == ROLE_SHELL &&
		!script_of_image(process->image).name.data);
}

/*
 * Returns the process to name a step after. `sh -c` says little, so it gives way to the command
 * that names a target, or else to the one that took most of its time. A link script gives
 * way to its first command, which is the same in every build.
 */
static const struct process *find_main_process(const struct division *division,
					       const struct process *process)
{
	const struct steps *steps = division->graph->steps;
	const uint64_t half_ns = life_ns(division, process->index) / 2;

	while (!step_of(steps, process) && process->children && is_unnamed_shell(process)) {
		const struct family *family = &division->families[process->index];
		const uint32_t next = family->longest_target ?: family->longest;

		if (!next)
			break;
		const struct process *child = steps->model->processes.items[next];

		if (!family->longest_target && life_ns(division, next) <= half_ns &&
		    !(process->children == 1 && is_bookkeeping(child)))
			break;
		process = child;
	}
	const uint32_t first = division->families[process->index].first_target;

	return first && is_link_script(process) ? steps->model->processes.items[first] : process;
}

/*
 * Returns whether the process lived just as long as a runner that its script started before it, as
 * in `make | tee log`. It then only waited for that runner's output.
 */
static bool filters_runner(const struct division *division, const struct process *process,
			   uint32_t runner)
{
	const struct graph *graph = division->graph;
	const uint32_t end_node = runner == NO_INDEX || !older_parent(process) ?
					  0 :
					  division->families[process->parent->index].latest_runner;

	if (!end_node || is_build_tool(process->parent))
		return false;
	const struct graph_node *end = &graph->nodes.items[end_node];

	return start_of(division, process) < end->end_ns &&
	       start_of(division, process) < end[-1].start_ns + PIPELINE_NS &&
	       end_of(division, process) + PIPELINE_NS > end->end_ns &&
	       end_of(division, process) < end->end_ns + PIPELINE_NS;
}

static int add_step(struct division *division, const struct process *process, uint32_t runner,
		    uint64_t start_ns)
{
	struct graph *graph = division->graph;
	const struct step *step = step_of(graph->steps, process);
	/* The assembler that a compiler driver ran after cc1 belongs to the step of that cc1. */
	const struct process *last = step && step->head == process ? step->last : process;

	graph->of_process[process->index] = (uint32_t)graph->nodes.count;
	graph->step_count++;
	return vector_push(
		&graph->nodes,
		(struct graph_node){ .process = process,
				     .main_process = find_main_process(division, process),
				     .start_ns = start_ns,
				     .end_ns = MAX(start_ns, end_of(division, last)),
				     .runner = runner,
				     .kind = NODE_STEP,
				     .is_filter = filters_runner(division, process, runner) });
}

static int add_runner(struct division *division, const struct process *process, uint32_t parent)
{
	struct graph *graph = division->graph;
	const uint32_t start_node = (uint32_t)graph->nodes.count;
	const uint64_t start_ns = start_of(division, process);
	const uint64_t end_ns = end_of(division, process);

	graph->of_process[process->index] = start_node;
	if (older_parent(process))
		division->families[process->parent->index].latest_runner = start_node + 1;
	division->runner_of[process->index] = (uint32_t)graph->runners.count;
	if (vector_push(&graph->runners, (struct runner){ .process = process,
							  .start_node = start_node,
							  .parent = parent }) < 0 ||
	    vector_push(&graph->nodes,
			(struct graph_node){ process, process, start_ns, start_ns, .runner = parent,
					     .kind = NODE_RUNNER_START }) < 0)
		return -ENOMEM;
	return vector_push(&graph->nodes,
			   (struct graph_node){ process, process, end_ns, end_ns, .runner = parent,
						.kind = NODE_RUNNER_END });
}

/* Returns whether the process ran other commands as a shell, and then executed its last one. */
static bool ends_with_exec(const struct division *division, const struct process *process)
{
	const struct family *family = &division->families[process->index];
	const struct image *image = process->image;

	return image && (process->flags & PROCESS_OWN_IMAGE) && family->longest &&
	       division->graph->model->processes.items[family->longest]->id.start_ns <
		       image->start_ns &&
	       !is_build_tool(process) && tool_role(process_name(process)) != ROLE_SHELL;
}

/*
 * Returns whether a process at the top of the build is a runner, which it is if it is a script
 * of several commands, or if its children took most of its time. So is the only child of such a
 * process, as in `timeout 60 ./build.sh`.
 */
static bool leads_build(const struct division *division, const struct process *process)
{
	const struct family *family = &division->families[process->index];
	const struct step *step = step_of(division->graph->steps, process);

	if (step && !step->has_several_sources)
		return false;
	if (process->children > 1 && tool_role(process_name(process)) == ROLE_SHELL)
		return true;
	return process->children && family->children_ns >= life_ns(division, process->index) / 2;
}

/*
 * Adds a line of a recipe to the step of the line before it, unless both have outputs. The step is
 * named after the line with the output, or else the longest that is not bookkeeping. Returns
 * whether it did.
 */
static bool join_previous_line(struct division *division, const struct process *process)
{
	struct graph *graph = division->graph;
	const uint32_t previous = division->previous_lines[process->index];
	const uint32_t at = previous ? graph->of_process[previous] : NO_INDEX;

	if (at == NO_INDEX || graph->nodes.items[at].kind != NODE_STEP)
		return false;
	struct graph_node *step = &graph->nodes.items[at];
	const bool had_output = division->families[step->process->index].has_output;
	const bool has_output = division->families[process->index].has_output;

	if (had_output && has_output)
		return false;
	const struct process *main_process = find_main_process(division, process);
	const bool is_longer = life_ns(division, process->index) >
			       life_ns(division, step->process->index) + LONGER_LINE_NS;

	if (has_output || (!had_output && !is_bookkeeping(main_process) &&
			   (is_longer || is_bookkeeping(step->main_process)))) {
		step->process = process;
		step->main_process = main_process;
		step->later_lines = 0;
	} else {
		step->later_lines++;
	}
	step->end_ns = MAX(step->end_ns, end_of(division, process));
	graph->of_process[process->index] = at;
	return true;
}

/* Makes the process a runner or a step. `runner` is the one that started it, or NO_INDEX. */
static int add_job(struct division *division, const struct process *process, uint32_t runner)
{
	const struct graph *graph = division->graph;
	struct family *family = &division->families[process->index];
	const bool is_top =
		process == division->top || (runner != NO_INDEX && process->parent->children == 1 &&
					     division->families[process->parent->index].is_at_top &&
					     !is_build_tool(process->parent));
	const bool has_last_step =
		(is_top || family->has_runner) && ends_with_exec(division, process);

	family->is_at_top = is_top;
	family->is_runner |= has_last_step || (is_top && leads_build(division, process));
	if (!family->is_runner && join_previous_line(division, process))
		return 0;
	const uint32_t previous = division->previous_lines[process->index];
	const size_t node = graph->nodes.count;

	if ((family->is_runner ?
		     add_runner(division, process, runner) :
		     add_step(division, process, runner, start_of(division, process))) < 0)
		return -ENOMEM;
	if (previous)
		graph->nodes.items[node].previous_line = graph->of_process[previous] + 1;
	if (!has_last_step)
		return 0;
	return add_step(division, process, (uint32_t)graph->runners.count - 1,
			MAX(process->image->start_ns, start_of(division, process)));
}

uint32_t graph_node_at(const struct graph *graph, const struct process *process, uint64_t time_ns)
{
	const uint32_t at = graph->of_process[process->index];

	if (at == NO_INDEX)
		return NO_INDEX;
	const struct graph_node *node = &graph->nodes.items[at];

	/* Before its last exec, a shell that ends with one is still a runner. */
	if (node->kind == NODE_STEP && node->process == process && time_ns < node->start_ns &&
	    node->runner != NO_INDEX && graph->runners.items[node->runner].process == process)
		return graph->runners.items[node->runner].start_node;
	return at;
}

static int place_process(struct division *division, const struct process *process)
{
	struct graph *graph = division->graph;
	const struct process *top = division->top;
	const struct process *parent = older_parent(process);
	const struct step *step = step_of(graph->steps, process);
	const uint32_t above =
		parent ? graph_node_at(graph, parent, process->id.start_ns) : NO_INDEX;
	const bool is_head = step && step->head == process;

	graph->of_process[process->index] = NO_INDEX;
	if (process == top)
		return add_job(division, process, NO_INDEX);
	/* A daemon that outlives the command did not delay it. */
	if (top && top->exit_info.end_ns && !process->exit_info.end_ns)
		return 0;
	if (above == NO_INDEX) {
		const bool is_job = is_head || (process->children && is_build_tool(process));

		return is_job ? add_job(division, process, NO_INDEX) : 0;
	}
	if (graph->nodes.items[above].kind == NODE_STEP) {
		if (is_head && process->id.start_ns > graph->nodes.items[above].end_ns)
			return add_job(division, process, NO_INDEX);
		graph->of_process[process->index] = above;
		return 0;
	}
	if (step && step->last == process && !is_head) {
		graph->of_process[process->index] = graph->of_process[step->head->index];
		return 0;
	}
	return add_job(division, process, division->runner_of[parent->index]);
}

/*
 * Several threads can wait for a CPU at once, so their waits may add up to more than the duration.
 * The step is then taken to have waited for the same share of its duration as its threads did.
 */
static uint64_t own_time_ns(const struct graph_node *step)
{
	const uint64_t duration_ns = step->end_ns - step->start_ns;
	const uint64_t wanted_ns = saturating_add(step->cpu_ns, step->queue_ns);

	if (step->is_filter && step->cpu_ns < duration_ns)
		return step->cpu_ns;
	return duration_ns - scale(step->queue_ns, duration_ns, MAX(wanted_ns, duration_ns));
}

/* Returns whether the process has one thread and no children, and its node is a working step. */
static bool is_worker(const struct graph_node *node, const struct process *process)
{
	return !process->children && process->threads <= 1 && node->kind == NODE_STEP &&
	       !node->is_filter;
}

/*
 * The waits of processes that run side by side overlap, so their sum is too much to take from the
 * step. It lasts at least as long as one of them would without its own wait. That does not hold for
 * a parent, or for a process that waited far less than another, since each may have slept until the
 * other got a CPU.
 */
static void raise_own_times(const struct division *division)
{
	struct graph *graph = division->graph;

	for (size_t at = 0; at < graph->model->processes.count; at++) {
		const uint32_t node = graph->of_process[at];

		/* Nothing overlaps in a step where only one process waited. */
		if (node == NO_INDEX ||
		    division->most_queue_ns[node] == graph->nodes.items[node].queue_ns)
			continue;
		const struct process *process = model_visit(graph->model, at);
		const uint64_t queue_ns = process_cost(process, COUNTER_RUNQUEUE_NS);
		struct graph_node *step = &graph->nodes.items[node];

		if (!is_worker(step, process) || queue_ns < division->most_queue_ns[node] / 2)
			continue;
		const uint64_t within_ns =
			saturating_sub(MIN(end_of(division, process), step->end_ns),
				       MAX(start_of(division, process), step->start_ns));
		const uint64_t more_ns =
			saturating_sub(saturating_sub(within_ns, queue_ns), step->own_ns);

		step->own_ns += more_ns;
		graph->work_ns = saturating_add(graph->work_ns, more_ns);
	}
}

static void add_cost_to_node(struct division *division, const struct process *process, uint32_t at)
{
	struct graph_node *node = &division->graph->nodes.items[at];
	const uint64_t queue_ns = process_cost(process, COUNTER_RUNQUEUE_NS);

	node->cpu_ns = saturating_add(node->cpu_ns, process_cost(process, COUNTER_CPU_NS));
	node->queue_ns = saturating_add(node->queue_ns, queue_ns);
	division->most_queue_ns[at] = MAX(division->most_queue_ns[at], queue_ns);
}

int graph_divide(struct graph *graph, const struct process *top)
{
	const struct model *model = graph->model;
	const size_t count = model->processes.count;
	CLEANUP(division_done)
	struct division division = { graph,
				     top,
				     calloc(count + 1, sizeof(*division.families)),
				     calloc(count + 1, sizeof(*division.previous_lines)),
				     calloc(count + 1, sizeof(*division.runner_of)),
				     calloc(MOST_NODES_PER_PROCESS * count + 1,
					    sizeof(*division.most_queue_ns)),
				     model_start_ns(model),
				     model_end_ns(model) };

	graph->of_process = calloc(count + 1, sizeof(*graph->of_process));
	if (!division.families || !division.previous_lines || !division.runner_of ||
	    !division.most_queue_ns || !graph->of_process ||
	    vector_reserve(&graph->nodes, count) < 0 ||
	    find_previous_lines(model, division.previous_lines) < 0)
		return -ENOMEM;
	prefer_huge_pages(division.families, count * sizeof(*division.families));
	sum_up_families(&division);
	for (size_t at = 0; at < count; at++) {
		const struct process *process = model_visit(model, at);

		if (place_process(&division, process) < 0)
			return -ENOMEM;
		if (graph->of_process[at] != NO_INDEX)
			add_cost_to_node(&division, process, graph->of_process[at]);
	}
	VECTOR_FOR_EACH(node, &graph->nodes) {
		node->own_ns = own_time_ns(node);
		graph->work_ns = saturating_add(graph->work_ns, node->own_ns);
	}
	raise_own_times(&division);
	return 0;
}
