/* Turns the graph into the simulator's tasks: their times, and what follows each. */
#include "analysis/simulate/simulator.h"

enum {
	/* An edge between runners that are nested deeper than this stays between its two steps. */
	MOST_LIFTS = 32,
	/* A build tool that leaves more of its work than this to one other tool only wraps it. */
	WRAPPED_PERCENT = 90,
};

struct link {
	uint32_t from;
	struct successor successor;
};

typedef VECTOR(struct link) links;

static const struct runner *runner_of(const struct graph *graph, uint32_t node)
{
	const uint32_t runner = graph->nodes.items[node].runner;

	return runner == NO_INDEX ? NULL : &graph->runners.items[runner];
}

/*
 * A build tool can only make one of its own jobs wait for another. So if a step read a file from
 * below another sub-make, then the one sub-make waited for all of the other, if their times agree.
 */
static struct link lift_link(const struct graph *graph, struct link link)
{
	const struct graph_node *nodes = graph->nodes.items;
	uint32_t from = link.from;
	uint32_t to = link.successor.task;

	/* A runner comes after its parent, so the later of the two is never the common one. */
	for (uint32_t lifts = 0; nodes[from].runner != nodes[to].runner; lifts++) {
		uint32_t *deeper = nodes[from].runner + 1 > nodes[to].runner + 1 ? &from : &to;

		if (lifts == MOST_LIFTS)
			return link;
		*deeper = runner_of(graph, *deeper)->start_node;
	}
	from += nodes[from].kind == NODE_RUNNER_START;
	if (nodes[from].end_ns > nodes[to].start_ns || nodes[from].end_ns < nodes[link.from].end_ns)
		return link;
	return (struct link){ from, { to, from == link.from ? link.successor.left_share : 0 } };
}

/* A task is longer than its step by what its workers did side by side, and that comes at its end.
 */
static float left_share_of(const struct simulator *simulator, const struct graph_edge *edge)
{
	const uint64_t recorded_ns = simulator->graph->nodes.items[edge->from].own_ns;
	const double done_ns = (double)saturating_sub(recorded_ns, edge->early_ns);

	return edge->early_ns ? (float)(1 - done_ns / MAX(simulator->tasks[edge->from].own_ns, 1)) :
				0;
}

/* Lists the graph's edges, and those that it leaves out between a topmost runner and its jobs. */
static int list_links(const struct simulator *simulator, uint32_t unordered, links *list)
{
	const struct graph *graph = simulator->graph;
	const struct graph_node *nodes = graph->nodes.items;

	if (vector_reserve(list, graph->edges.count + 2 * graph->nodes.count) < 0)
		return -ENOMEM;
	VECTOR_FOR_EACH(edge, &graph->edges) {
		const struct link link = { edge->from,
					   { edge->to, left_share_of(simulator, edge) } };

		if (edge->kind == EDGE_ORDER && edge->from == unordered)
			continue;
		list->items[list->count++] =
			edge->kind == EDGE_FILE ? lift_link(graph, link) : link;
	}
	for (uint32_t at = 0; at < graph->nodes.count; at++) {
		const struct runner *runner = runner_of(graph, at);
		const enum node_kind kind = nodes[at].kind;

		if (kind == NODE_RUNNER_END)
			list->items[list->count++] = (struct link){ at - 1, { at } };
		if (!runner || runner->parent != NO_INDEX || kind == NODE_JOIN)
			continue;
		if (kind != NODE_RUNNER_END)
			list->items[list->count++] = (struct link){ runner->start_node, { at } };
		if (kind != NODE_RUNNER_START &&
		    nodes[at].end_ns <= nodes[runner->start_node + 1].end_ns)
			list->items[list->count++] =
				(struct link){ at, { runner->start_node + 1 } };
	}
	return 0;
}

static int earlier_first(const void *left, const void *right)
{
	return COMPARE(((const struct successor *)right)->left_share,
		       ((const struct successor *)left)->left_share);
}

static int add_successors(struct simulator *simulator, uint32_t unordered)
{
	struct task *tasks = simulator->tasks;
	links list = { 0 };
	struct successor *successors = NULL;

	if (list_links(simulator, unordered, &list) == 0)
		successors = calloc(ORDER_COUNT * list.count + 1, sizeof(*successors));
	if (!successors) {
		vector_done(&list);
		return -ENOMEM;
	}
	VECTOR_FOR_EACH(link, &list) {
		tasks[link->from].first_successor++;
		tasks[link->successor.task].predecessors++;
	}
	for (uint32_t at = 0; at < simulator->count; at++)
		tasks[at + 1].first_successor += tasks[at].first_successor;
	for (size_t at = list.count; at-- > 0;)
		successors[--tasks[list.items[at].from].first_successor] = list.items[at].successor;
	for (enum job_order order = 0; order < ORDER_COUNT; order++)
		simulator->successors[order] = successors;
	vector_done(&list);
	for (uint32_t at = 0; at < simulator->count; at++)
		if (tasks[at].own_ns > 0 &&
		    tasks[at + 1].first_successor - tasks[at].first_successor > 1)
			qsort(&successors[tasks[at].first_successor],
			      tasks[at + 1].first_successor - tasks[at].first_successor,
			      sizeof(*successors), earlier_first);
	return 0;
}

static uint64_t lead_of(const struct graph *graph, const struct graph_node *node, uint64_t first_ns)
{
	uint64_t lead_ns = node->lead_ns;

	if (node->runner == NO_INDEX && node->kind != NODE_RUNNER_END)
		lead_ns = node->start_ns - first_ns;
	/* The runner of a step that began before its producer ended was waiting for the file. */
	for (uint32_t at = 0; at < node->edge_count; at++) {
		const struct graph_edge *edge = &edges_to(graph, node)[at];
		const struct graph_node *from = &graph->nodes.items[edge->from];
		const uint64_t early_ns = scale(from->end_ns - from->start_ns, edge->early_ns,
						MAX(from->own_ns, UINT64_C(1)));

		lead_ns = MIN(lead_ns, saturating_sub(node->start_ns,
						      saturating_sub(from->end_ns, early_ns)));
	}
	return lead_ns;
}

/* Returns the runner whose time the task's lead is. A runner's end comes right after its start. */
static uint32_t leader_of(const struct simulator *simulator, const uint32_t *runner_at, uint32_t at)
{
	const struct task *task = &simulator->tasks[at];

	return task->kind == NODE_RUNNER_END ? runner_at[at - 1] : task->runner;
}

/* Takes the runners' own waits for a CPU out of the leads, as the graph does for the steps. */
static int settle_leads(struct simulator *simulator)
{
	const struct graph *graph = simulator->graph;
	CLEANUP_FREE uint32_t *runner_at = calloc(simulator->count + 1, sizeof(*runner_at));
	CLEANUP_FREE double *leads_ns = calloc(graph->runners.count + 1, sizeof(*leads_ns));
	CLEANUP_FREE double *kept_shares = calloc(graph->runners.count + 1, sizeof(*kept_shares));

	if (!runner_at || !leads_ns || !kept_shares)
		return -ENOMEM;
	for (uint32_t at = 0; at < graph->runners.count; at++) {
		const struct runner *runner = &graph->runners.items[at];
		const struct graph_node *start = &graph->nodes.items[runner->start_node];

		runner_at[runner->start_node] = at;
		if (!runner->jobs)
			simulator->tasks[runner->start_node + 1].lead_ns =
				(double)(start[1].end_ns - start->start_ns);
	}
	for (uint32_t at = 0; at < simulator->count; at++)
		if (leader_of(simulator, runner_at, at) != NO_INDEX)
			leads_ns[leader_of(simulator, runner_at, at)] +=
				simulator->tasks[at].lead_ns;
	for (uint32_t at = 0; at < graph->runners.count; at++) {
		const struct process *process = graph->runners.items[at].process;
		const double cpu_ns = (double)process_cost(process, COUNTER_CPU_NS);
		const double queue_ns = (double)process_cost(process, COUNTER_RUNQUEUE_NS);

		kept_shares[at] = 1 - queue_ns / MAX(cpu_ns + queue_ns + 1, leads_ns[at]);
	}
	for (uint32_t at = 0; at < simulator->count; at++) {
		const uint32_t leader = leader_of(simulator, runner_at, at);
		struct task *task = &simulator->tasks[at];

		if (leader == NO_INDEX)
			continue;
		const double cpu_ns =
			(double)process_cost(graph->runners.items[leader].process, COUNTER_CPU_NS);

		task->lead_ns *= kept_shares[leader];
		task->leads_on_cpu =
			task->is_job && 2 * cpu_ns > leads_ns[leader] * kept_shares[leader];
	}
	return 0;
}

struct pool_share {
	uint64_t work_ns; /* of all the steps below it */
	bool is_wrapper;
	bool is_outermost; /* only wrappers are above it, and it is not one itself */
};

static uint32_t outer_pool(const struct graph *graph, const struct runner *runner)
{
	return runner->parent == NO_INDEX ? NO_INDEX : graph->runners.items[runner->parent].pool;
}

/*
 * A pool only wraps another if that one does nearly all of its work. But a tool with one slot was
 * told to be serial, and the -j of a sub-make overrides that of a parallel make.
 */
static void find_wrappers(const struct graph *graph, struct pool_share *shares)
{
	const struct runner *runners = graph->runners.items;

	VECTOR_FOR_EACH(node, &graph->nodes)
		if (node->runner != NO_INDEX)
			shares[node->runner].work_ns =
				saturating_add(shares[node->runner].work_ns, node->own_ns);
	for (size_t at = graph->runners.count; at-- > 0;)
		if (runners[at].parent != NO_INDEX)
			shares[runners[at].parent].work_ns = saturating_add(
				shares[runners[at].parent].work_ns, shares[at].work_ns);
	for (uint32_t at = 0; at < graph->runners.count; at++) {
		const uint32_t outer = outer_pool(graph, &runners[at]);

		if (runners[at].pool != at || outer == NO_INDEX || runners[at].slots == 1)
			continue;
		const bool overrides = runners[at].kind == RUNNER_MAKE &&
				       runners[outer].kind == RUNNER_MAKE &&
				       runners[outer].slots > 1;

		if (!overrides &&
		    shares[at].work_ns > scale(shares[outer].work_ns, WRAPPED_PERCENT, 100))
			shares[outer].is_wrapper = true;
	}
}

/* The -j that changes is that of the busiest outermost pool, and of the others with as many slots.
 */
static int add_runners(struct simulator *simulator)
{
	const struct graph *graph = simulator->graph;
	CLEANUP_FREE struct pool_share *shares = calloc(graph->runners.count + 1, sizeof(*shares));
	uint64_t most_work_ns = 0;

	if (!shares)
		return -ENOMEM;
	find_wrappers(graph, shares);
	for (uint32_t at = 0; at < graph->runners.count; at++) {
		const struct runner *runner = &graph->runners.items[at];
		const uint32_t outer = outer_pool(graph, runner);
		const bool is_inner = outer != NO_INDEX && !shares[outer].is_wrapper;

		if (runner->pool != at)
			continue;
		simulator->has_fixed_pools |= is_inner && runner->jobs > 1;
		shares[at].is_wrapper &= !is_inner;
		shares[at].is_outermost = !is_inner && !shares[at].is_wrapper;
		if (shares[at].is_outermost && shares[at].work_ns > most_work_ns) {
			most_work_ns = shares[at].work_ns;
			simulator->main_pool = at;
			simulator->recorded_jobs = runner->slots;
		}
	}
	for (uint32_t at = 0; at < graph->runners.count; at++) {
		const struct runner *runner = &graph->runners.items[at];

		simulator->runners[at] = (struct task_runner){
			.pool = runner->kind == RUNNER_SCRIPT ? NO_INDEX : runner->pool,
			.slots = MIN(runner->slots, MOST_JOBS),
			.takes_jobs_option = shares[at].is_outermost &&
					     runner->slots == simulator->recorded_jobs,
		};
	}
	return 0;
}

int simulator_init(struct simulator *simulator, const struct graph *graph, uint32_t unordered)
{
	const size_t count = graph->nodes.count;
	uint64_t first_ns = UINT64_MAX;
	uint64_t last_ns = 0;

	*simulator = (struct simulator){
		.graph = graph,
		.count = (uint32_t)count,
		.main_pool = NO_INDEX,
		.tasks = calloc(count + 1, sizeof(*simulator->tasks)),
		.runners = calloc(graph->runners.count + 1, sizeof(*simulator->runners)),
		.times = calloc(count + 1, sizeof(*simulator->times)),
		.started = calloc(count + 1, sizeof(*simulator->started)),
	};
	if (!simulator->tasks || !simulator->runners || !simulator->times || !simulator->started)
		return -ENOMEM;
	VECTOR_FOR_EACH(node, &graph->nodes) {
		first_ns = MIN(first_ns, node->start_ns);
		last_ns = MAX(last_ns, node->end_ns);
	}
	simulator->recorded_wall_ns = saturating_sub(last_ns, first_ns);
	for (size_t at = 0; at < count; at++) {
		const struct graph_node *node = &graph->nodes.items[at];

		simulator->tasks[at] = (struct task){
			.lead_ns = (double)lead_of(graph, node, first_ns),
			.own_ns = (double)node->own_ns,
			.cpu_ns = node->own_ns ? (double)node->cpu_ns : 0,
			.priority[ORDER_RECORDED] = (double)(node->start_ns - first_ns),
			.runner = node->runner,
			.kind = node->kind,
			.is_job = node->runner != NO_INDEX &&
				  (node->kind == NODE_STEP || node->kind == NODE_RUNNER_START),
		};
	}
	simulator_find_workers(simulator);
	if (add_runners(simulator) < 0 || settle_leads(simulator) < 0 ||
	    add_successors(simulator, unordered) < 0)
		return -ENOMEM;
	simulator->schedule = schedule_new(simulator);
	return simulator->schedule ? 0 : -ENOMEM;
}

void simulator_done(struct simulator *simulator)
{
	schedule_free(simulator->schedule);
	free(simulator->tasks);
	free(simulator->successors[0]);
	free(simulator->runners);
	free(simulator->times);
	free(simulator->started);
}

/* The time that a step's processes spent in one way, before and after a speed-up. */
struct time_change {
	double before_ns;
	double after_ns;
};

static void add_change(struct time_change *change, uint64_t time_ns, double factor)
{
	change->before_ns += (double)time_ns;
	change->after_ns += (double)time_ns / factor;
}

/* `factor` is for a step in which no process spent any such time. */
static double kept_share(struct time_change change, double factor)
{
	return change.before_ns > 0 ? change.after_ns / change.before_ns : 1 / factor;
}

int simulator_speed_up(struct simulator *simulator, const double *factors)
{
	const struct graph *graph = simulator->graph;
	CLEANUP_FREE struct time_change *cpu = calloc(simulator->count + 1, sizeof(*cpu));
	CLEANUP_FREE struct time_change *sleep = calloc(simulator->count + 1, sizeof(*sleep));

	if (!cpu || !sleep)
		return -ENOMEM;
	for (size_t at = 0; at < graph->model->processes.count; at++) {
		const struct process *process = graph->model->processes.items[at];
		const uint32_t task = graph->of_process[at];
		const uint64_t cpu_ns = process_cost(process, COUNTER_CPU_NS);
		const uint64_t awake_ns =
			saturating_add(cpu_ns, process_cost(process, COUNTER_RUNQUEUE_NS));
		const uint64_t life_ns =
			saturating_sub(process->exit_info.end_ns, process->id.start_ns);

		if (task == NO_INDEX)
			continue;
		add_change(&cpu[task], cpu_ns, factors[at]);
		/* A parent is taken to sleep only while it waits for its children. */
		if (!process->children)
			add_change(&sleep[task], saturating_sub(life_ns, awake_ns), factors[at]);
	}
	for (uint32_t at = 0; at < simulator->count; at++) {
		struct task *task = &simulator->tasks[at];
		const double factor = factors[graph->nodes.items[at].process->index];
		const double compute_ns = MIN(task->cpu_ns, task->own_ns);

		task->own_ns = compute_ns * kept_share(cpu[at], factor) +
			       (task->own_ns - compute_ns) * kept_share(sleep[at], factor);
		task->cpu_ns *= kept_share(cpu[at], factor);
	}
	return 0;
}

/* Returns how soon the task can have only that share left, with all the workers that it can use. */
static double shortest_ns(const struct task *task, double left_share)
{
	const double shared = MAX(0, (double)task->workers_share - left_share);

	return task->own_ns * (1 - left_share - shared * task->workers / (task->workers + 1));
}

struct ranked_successor {
	struct successor successor;
	double priority;
};

static int by_rank(const void *left, const void *right)
{
	const struct ranked_successor *a = left;
	const struct ranked_successor *b = right;

	return earlier_first(&a->successor, &b->successor) ?: COMPARE(a->priority, b->priority);
}

/* If the allocation fails, the orders go on sharing their successors. */
void simulator_sort_successors(struct simulator *simulator)
{
	const struct task *tasks = simulator->tasks;
	const size_t count = tasks[simulator->count].first_successor;
	struct successor *recorded = simulator->successors[ORDER_RECORDED];
	struct successor *copy = recorded + count;

	if (simulator->successors[ORDER_LONGEST_CHAIN] == copy)
		return;
	CLEANUP_FREE struct ranked_successor *ranked = calloc(count + 1, sizeof(*ranked));

	if (!ranked)
		return;
	for (size_t at = 0; at < count; at++)
		ranked[at] = (struct ranked_successor){
			recorded[at], tasks[recorded[at].task].priority[ORDER_LONGEST_CHAIN]
		};
	for (const struct task *task = tasks; task < tasks + simulator->count; task++)
		qsort(ranked + task->first_successor,
		      task[1].first_successor - task->first_successor, sizeof(*ranked), by_rank);
	for (size_t at = 0; at < count; at++)
		copy[at] = ranked[at].successor;
	simulator->successors[ORDER_LONGEST_CHAIN] = copy;
}

void simulator_rank_chains(struct simulator *simulator)
{
	const struct successor *successors = simulator->successors[ORDER_RECORDED];
	struct task *tasks = simulator->tasks;

	/* In any simulation, a task begins before those that follow it. */
	for (uint32_t rank = simulator->count; rank-- > 0;) {
		struct task *task = &tasks[simulator->started[rank]];
		double chain_ns = shortest_ns(task, 0);

		task->longest_on_chain = simulator->started[rank];
		for (uint32_t at = task->first_successor; at < task[1].first_successor; at++) {
			const struct successor *successor = &successors[at];
			const struct task *next = &tasks[successor->task];
			const double through_ns = shortest_ns(task, successor->left_share) -
						  next->priority[ORDER_LONGEST_CHAIN];

			if (through_ns <= chain_ns)
				continue;
			chain_ns = through_ns;
			task->longest_on_chain =
				tasks[next->longest_on_chain].own_ns > task->own_ns ?
					next->longest_on_chain :
					simulator->started[rank];
		}
		task->priority[ORDER_LONGEST_CHAIN] = -(chain_ns + task->lead_ns);
	}
}
