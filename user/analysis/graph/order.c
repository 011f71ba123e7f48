/*
 * Finds what the steps waited for, other than their files. It replays the starts and ends of the
 * jobs. If a runner left a job slot free until some job ended, then the jobs that it started later
 * were waiting for that one. A job that only waited for a slot gets no edge.
 */
#include "analysis/graph/internal.h"
#include "base/clock.h"

/* A process that has exited can take this long to free its memory, before its parent hears of it.
 */
#define EXIT_NS (30 * NS_PER_MS)
/* A runner that is not busy starts a job within this time once it can. */
#define REACTION_NS (2 * NS_PER_MS)
/* However busy a runner was in all, it is taken not to have paused for much longer than this. */
#define LONGEST_PAUSE_NS (250 * NS_PER_MS)
/* A runner has at least as many slots as it kept busy for this long, or for a tenth of its life. */
#define HELD_NS (100 * NS_PER_MS)

struct job_event {
	uint64_t time_ns;
	uint32_t node; /* a step, or a runner's start */
	bool is_end;
};

struct runner_state {
	uint32_t running;
	uint32_t gate; /* the node that its next jobs waited for, or NO_INDEX */
	uint64_t first_start_ns;
	uint64_t last_start_ns;
	uint64_t last_event_ns;
	VECTOR(uint32_t) ended; /* of a script: the jobs that ended since it last started one */
	/* The rest is for a runner that is a pool. */
	uint32_t extra_slots; /* in use, beyond the one that it has for itself */
	uint32_t jobless;     /* 1 while it runs no job, and so leaves that one slot free */
	uint64_t changed_ns;
	uint64_t free_since_ns;
	uint64_t full_ns; /* since it last started a job */
	uint64_t work_ns;
	VECTOR(uint64_t) held_ns; /* by the number of slots in use */
};

struct replay {
	struct graph *graph;
	VECTOR(struct job_event) events;
	struct runner_state *states; /* by runner */
	uint64_t *files_ready_ns;    /* by node */
};

static void replay_done(struct replay *replay)
{
	for (size_t at = 0; replay->states && at < replay->graph->runners.count; at++) {
		vector_done(&replay->states[at].ended);
		vector_done(&replay->states[at].held_ns);
	}
	vector_done(&replay->events);
	free(replay->states);
	free(replay->files_ready_ns);
}

static inline int by_time(const void *left, const void *right)
{
	const struct job_event *a = left;
	const struct job_event *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns > b->time_ns ? 1 : -1;
	return COMPARE(a->node, b->node) ?: COMPARE(a->is_end, b->is_end);
}

/* Returns the node at which a job ends: the step itself, or the runner's end. */
static uint32_t end_node_of(const struct graph *graph, uint32_t job)
{
	return job + (graph->nodes.items[job].kind == NODE_RUNNER_START);
}

/*
 * Sorts the events by time. Jobs are listed by birth and mostly end soon, so an insertion
 * sort needs few moves. If it takes too many, qsort() finishes the job.
 */
static void sort_events(struct job_event *events, size_t count)
{
	size_t budget = 32 * count;

	for (size_t next = 1; budget && next < count; next++) {
		const struct job_event event = events[next];
		size_t at = next;

		for (; budget && at && by_time(&events[at - 1], &event) > 0; at--, budget--)
			events[at] = events[at - 1];
		events[at] = event;
	}
	if (!budget && count)
		qsort(events, count, sizeof(*events), by_time);
}

static int list_events(struct replay *replay)
{
	const struct graph *graph = replay->graph;

	if (vector_reserve(&replay->events, 2 * graph->nodes.count) < 0)
		return -ENOMEM;
	for (uint32_t at = 0; at < graph->nodes.count; at++) {
		const struct graph_node *node = &graph->nodes.items[at];
		const struct job_event start = { node->start_ns, at, false };
		const struct job_event end = { graph->nodes.items[end_node_of(graph, at)].end_ns,
					       at, true };

		if (node->runner != NO_INDEX && node->kind != NODE_RUNNER_END &&
		    (vector_push(&replay->events, start) < 0 ||
		     vector_push(&replay->events, end) < 0))
			return -ENOMEM;
	}
	sort_events(replay->events.items, replay->events.count);
	return 0;
}

static uint32_t slots_in_use(const struct runner_state *pool)
{
	return 1 + pool->extra_slots - pool->jobless;
}

/*
 * Counts a job's start or end. A runner's first job takes over the runner's own slot, and each
 * further one needs another, unless the runner is a script.
 */
static void count_job(struct replay *replay, uint32_t runner_index, bool is_end)
{
	const struct runner *runner = &replay->graph->runners.items[runner_index];
	struct runner_state *state = &replay->states[runner_index];
	const uint32_t others = is_end ? --state->running : state->running++;

	if (runner->kind == RUNNER_SCRIPT)
		return;
	if (others)
		replay->states[runner->pool].extra_slots += is_end ? -1U : 1U;
	else if (runner->pool == runner_index)
		state->jobless = is_end;
}

static void reset_states(struct replay *replay)
{
	for (size_t at = 0; at < replay->graph->runners.count; at++) {
		const struct runner *runner = &replay->graph->runners.items[at];
		struct runner_state *state = &replay->states[at];

		state->gate = NO_INDEX;
		state->jobless = 1;
		state->changed_ns = replay->graph->nodes.items[runner->start_node].start_ns;
		state->last_event_ns = state->free_since_ns = state->changed_ns;
	}
}

/* Returns the most slots that the pool kept busy for more than a moment. */
static uint32_t held_slots(const struct replay *replay, uint32_t pool)
{
	const struct runner_state *state = &replay->states[pool];
	const struct graph_node *start =
		&replay->graph->nodes.items[replay->graph->runners.items[pool].start_node];
	const uint64_t least_ns = MIN(HELD_NS, (start[1].end_ns - start->start_ns) / 10);
	uint64_t held_ns = 0;

	for (size_t slots = state->held_ns.count; slots-- > 1;) {
		held_ns += state->held_ns.items[slots];
		if (held_ns > least_ns)
			return (uint32_t)slots;
	}
	return 1;
}

/* Gives a number of slots to the pools whose commands name none. It may be in the environment. */
static int find_unnamed_slots(struct replay *replay)
{
	struct graph *graph = replay->graph;
	bool has_unnamed = false;

	for (uint32_t at = 0; at < graph->runners.count; at++)
		has_unnamed |=
			graph->runners.items[at].pool == at && !graph->runners.items[at].slots;
	if (!has_unnamed)
		return 0;
	reset_states(replay);
	VECTOR_FOR_EACH(event, &replay->events) {
		const uint32_t runner = graph->nodes.items[event->node].runner;
		const uint32_t pool = graph->runners.items[runner].pool;

		if (pool != NO_INDEX) {
			struct runner_state *state = &replay->states[pool];

			while (state->held_ns.count <= slots_in_use(state))
				if (vector_push(&state->held_ns, 0) < 0)
					return -ENOMEM;
			state->held_ns.items[slots_in_use(state)] +=
				saturating_sub(event->time_ns, state->changed_ns);
			state->changed_ns = event->time_ns;
		}
		count_job(replay, runner, event->is_end);
	}
	for (uint32_t at = 0; at < graph->runners.count; at++) {
		struct runner *runner = &graph->runners.items[at];

		if (runner->pool == at && !runner->slots)
			runner->slots =
				MAX(default_slots(graph, runner->kind), held_slots(replay, at));
	}
	return 0;
}

static bool is_full(const struct replay *replay, uint32_t pool)
{
	return slots_in_use(&replay->states[pool]) >= replay->graph->runners.items[pool].slots;
}

/*
 * Returns whether the runner could have started another job before this one ended. That takes a
 * free slot, and more time than the runner can have been busy or waiting for a CPU itself.
 */
static bool could_have_started_more(const struct replay *replay, const struct graph_node *job,
				    uint64_t now_ns)
{
	const struct runner *runner = &replay->graph->runners.items[job->runner];
	const struct runner_state *state = &replay->states[job->runner];
	const uint64_t busy_ns = saturating_add(process_cost(runner->process, COUNTER_CPU_NS),
						process_cost(runner->process, COUNTER_RUNQUEUE_NS));
	const uint64_t per_job_ns = MIN(busy_ns, scale(busy_ns, 4, runner->jobs));

	if (now_ns - state->last_start_ns <= saturating_add(REACTION_NS, per_job_ns))
		return false;
	if (runner->kind == RUNNER_SCRIPT)
		return true;
	const uint64_t free_since_ns =
		MAX(replay->states[runner->pool].free_since_ns, state->first_start_ns);

	return !is_full(replay, runner->pool) &&
	       saturating_sub(now_ns, free_since_ns) >
		       MIN(busy_ns, saturating_add(LONGEST_PAUSE_NS, per_job_ns));
}

static int add_edge(struct graph *graph, uint32_t from, uint32_t to, enum edge_kind kind)
{
	return vector_push(&graph->edges, (struct graph_edge){ from, to, kind });
}

/* Makes a script's next jobs wait for all those that have just ended, as after `wait`. */
static int join_ended_jobs(struct replay *replay, uint32_t runner)
{
	struct graph *graph = replay->graph;
	struct runner_state *state = &replay->states[runner];
	const struct process *process = graph->runners.items[runner].process;

	if (state->ended.count == 1) {
		state->gate = state->ended.items[0];
		return 0;
	}
	state->gate = (uint32_t)graph->nodes.count;
	VECTOR_FOR_EACH(job, &state->ended)
		if (add_edge(graph, *job, state->gate, EDGE_ORDER) < 0)
			return -ENOMEM;
	return vector_push(&graph->nodes,
			   (struct graph_node){ process, process, state->last_event_ns,
						state->last_event_ns, .runner = runner,
						.kind = NODE_JOIN });
}

/* Returns whether the job was born while its runner was still a shell, before that became make. */
static bool is_run_by_script(const struct runner *runner, const struct graph_node *job)
{
	const struct image *image = runner->process->image;

	return runner->kind == RUNNER_SCRIPT || ((runner->process->flags & PROCESS_OWN_IMAGE) &&
						 image && job->start_ns < image->start_ns);
}

static int start_job(struct replay *replay, uint32_t at, uint64_t now_ns)
{
	struct graph *graph = replay->graph;
	const uint32_t runner_index = graph->nodes.items[at].runner;
	const struct runner *runner = &graph->runners.items[runner_index];
	struct runner_state *state = &replay->states[runner_index];
	uint64_t ready_ns = state->last_event_ns;

	if (!state->running && state->ended.count && join_ended_jobs(replay, runner_index) < 0)
		return -ENOMEM;
	if (runner->kind != RUNNER_SCRIPT) {
		struct runner_state *pool = &replay->states[runner->pool];

		ready_ns = MAX(ready_ns, pool->changed_ns);
		graph->slots_full_ns += pool->full_ns;
		pool->full_ns = 0;
		pool->work_ns = saturating_add(pool->work_ns, graph->nodes.items[at].own_ns);
	}
	graph->nodes.items[at].lead_ns = saturating_sub(now_ns, ready_ns);
	state->ended.count = 0;
	state->first_start_ns = state->first_start_ns ?: now_ns;
	state->last_start_ns = now_ns;
	if (runner->parent != NO_INDEX && add_edge(graph, runner->start_node, at, EDGE_PART) < 0)
		return -ENOMEM;
	const uint32_t previous_line = graph->nodes.items[at].previous_line;

	if (previous_line) {
		const uint32_t end_node = end_node_of(graph, previous_line - 1);

		return replay->files_ready_ns[at] >= graph->nodes.items[end_node].end_ns ?
			       0 :
			       add_edge(graph, end_node, at, EDGE_ORDER);
	}
	if (state->gate == NO_INDEX)
		return 0;
	const struct graph_node *gate = &graph->nodes.items[state->gate];

	/* If a file that the job read was ready no sooner, then that explains its wait. */
	if (runner->kind != RUNNER_SCRIPT && replay->files_ready_ns[at] >= gate->end_ns)
		return 0;
	return add_edge(graph, state->gate, at, EDGE_ORDER);
}

static int end_job(struct replay *replay, uint32_t at, uint64_t now_ns)
{
	struct graph *graph = replay->graph;
	const struct graph_node *job = &graph->nodes.items[at];
	const struct runner *runner = &graph->runners.items[job->runner];
	struct runner_state *state = &replay->states[job->runner];
	struct graph_node *runner_end = &graph->nodes.items[runner->start_node + 1];
	const uint32_t end_node = end_node_of(graph, at);
	/* Only dependencies order the jobs of cargo and go, whose own threads also take slots. */
	const bool has_only_file_edges =
		graph->has_files && (runner->kind == RUNNER_CARGO || runner->kind == RUNNER_GO);

	if (!has_only_file_edges && could_have_started_more(replay, job, now_ns))
		state->gate = end_node;
	if (is_run_by_script(runner, job) && vector_push(&state->ended, end_node) < 0)
		return -ENOMEM;
	if (end_node != at && add_edge(graph, at, end_node, EDGE_PART) < 0)
		return -ENOMEM;
	if (now_ns > runner_end->end_ns)
		return 0;
	runner_end->lead_ns = runner_end->end_ns - now_ns;
	return runner->parent == NO_INDEX ?
		       0 :
		       add_edge(graph, end_node, runner->start_node + 1, EDGE_PART);
}

static int replay_event(struct replay *replay, const struct job_event *event)
{
	const uint32_t runner = replay->graph->nodes.items[event->node].runner;
	const uint32_t pool = replay->graph->runners.items[runner].pool;
	const bool was_full = pool != NO_INDEX && is_full(replay, pool);
	const int result = event->is_end ? end_job(replay, event->node, event->time_ns) :
					   start_job(replay, event->node, event->time_ns);

	count_job(replay, runner, event->is_end);
	replay->states[runner].last_event_ns = event->time_ns;
	if (pool == NO_INDEX || was_full == is_full(replay, pool))
		return result;
	struct runner_state *state = &replay->states[pool];

	if (was_full) {
		state->full_ns += saturating_sub(event->time_ns, state->changed_ns);
		state->free_since_ns = saturating_add(event->time_ns, EXIT_NS);
	}
	state->changed_ns = event->time_ns;
	return result;
}

int graph_add_order_edges(struct graph *graph)
{
	CLEANUP(replay_done)
	struct replay replay = {
		.graph = graph,
		.states = calloc(graph->runners.count + 1, sizeof(*replay.states)),
		.files_ready_ns = calloc(graph->nodes.count + 1, sizeof(*replay.files_ready_ns)),
	};
	uint64_t most_work_ns = 0;

	if (!replay.states || !replay.files_ready_ns || list_events(&replay) < 0 ||
	    find_unnamed_slots(&replay) < 0)
		return -ENOMEM;
	VECTOR_FOR_EACH(edge, &graph->edges)
		replay.files_ready_ns[edge->to] =
			MAX(replay.files_ready_ns[edge->to], graph->nodes.items[edge->from].end_ns);
	reset_states(&replay);
	VECTOR_FOR_EACH(event, &replay.events)
		if (replay_event(&replay, event) < 0)
			return -ENOMEM;
	for (size_t at = graph->runners.count; at-- > 0;) {
		const struct runner *runner = &graph->runners.items[at];
		const uint32_t outer = runner->parent == NO_INDEX ?
					       NO_INDEX :
					       graph->runners.items[runner->parent].pool;

		/* A tool that was told to be serial does not have the build's -j. */
		if (runner->slots == 1 && outer != NO_INDEX) {
			replay.states[outer].work_ns = saturating_add(replay.states[outer].work_ns,
								      replay.states[at].work_ns);
		} else if (replay.states[at].work_ns > most_work_ns) {
			most_work_ns = replay.states[at].work_ns;
			graph->slots = graph->runners.items[at].slots;
		}
	}
	return 0;
}
