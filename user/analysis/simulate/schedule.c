/*
 * Runs one simulation. A task that is ready waits for its runner and for a job slot. It then goes
 * through its lead, and through its own time in stretches, each of which ends where a successor can
 * start. A stretch first computes and then sleeps.
 *
 * While the computing tasks want more CPUs than there are, they all slow down alike. So they are
 * timed by a clock of their own, which then runs slower than the real one.
 */
#include "analysis/simulate/heap.h"
#include "analysis/simulate/simulator.h"

/* The part of a task that uses spare slots is cut into this many stretches. Each claims anew. */
#define WORKER_STRETCHES 32

/* Jobs mostly become ready in the order in which they start, so only the others go into a heap. */
struct job_queue {
	struct heap_item *in_order;
	uint32_t first;
	uint32_t end;
	struct heap others;
};

enum phase {
	PHASE_BLOCKED,
	PHASE_READY,
	PHASE_LEAD,
	PHASE_COMPUTE,
	PHASE_SLEEP,
};

struct task_state {
	uint32_t waits_for;
	uint32_t next_successor;
	float left_share; /* of its own time, after this stretch */
	enum phase phase;
	double sleep_ns;  /* of this stretch */
	uint32_t workers; /* the spare job slots that it holds for this stretch */
	bool is_sharer;	  /* it is counted in its pool's `sharers` */
};

struct runner_state {
	struct job_queue ready;	   /* its jobs */
	struct runner_state *pool; /* NULL if its jobs need no slots */
	int64_t running;	   /* the first of these has the runner's own slot */
	bool is_starting_job;
	bool wants_slot;
	/* The rest is for a runner that is a pool. */
	struct heap wanting; /* the runners that want a slot */
	int64_t free_slots;
	uint32_t sharers; /* the tasks that have reached their workers' part */
	uint32_t workers; /* the slots that those hold, beyond their own */
	bool is_listed;	  /* in `full_pools` */
	bool takes_jobs_option;
};

struct schedule {
	struct simulator *simulator;
	const struct successor *successors; /* for the scenario's order */
	struct task_state *tasks;
	struct runner_state *runners;
	struct heap_item *room; /* for all the heaps */
	struct heap computing;	/* by the time on the CPU clock at which they are done */
	struct heap leading;	/* likewise; they are apart because leads are few and brief */
	struct heap sleeping;
	struct runner_state **full_pools; /* those in which a runner has wanted a slot */
	uint32_t full_pool_count;
	struct scenario scenario;
	struct outcome outcome;
	double now_ns;
	double cpu_clock_ns;
	double wanted_cpus;
	uint64_t bytes;
	uint32_t running_steps;
	uint32_t started_count;
};

static void queue_push(struct job_queue *queue, double key, uint32_t index)
{
	const struct heap_item item = { key, index };

	if (queue->first == queue->end || comes_before(queue->in_order[queue->end - 1], item))
		queue->in_order[queue->end++] = item;
	else
		heap_push(&queue->others, key, index);
}

static bool queue_is_empty(const struct job_queue *queue)
{
	return queue->first == queue->end && !queue->others.count;
}

/* The queue must not be empty. */
static const struct heap_item *queue_front(const struct job_queue *queue)
{
	const struct heap_item *other = queue->others.items;
	const struct heap_item *next = &queue->in_order[queue->first];

	return queue->others.count && (queue->first == queue->end || comes_before(*other, *next)) ?
		       other :
		       next;
}

static uint32_t queue_pop(struct job_queue *queue)
{
	return queue_front(queue) == queue->others.items ? heap_pop(&queue->others) :
							   queue->in_order[queue->first++].index;
}

/* Returns how many CPUs the step uses while it computes. */
static double threads_of(const struct task *task)
{
	return task->cpu_ns > task->own_ns ? task->cpu_ns / task->own_ns : 1;
}

static void begin_lead(struct schedule *schedule, uint32_t at)
{
	const struct task *task = &schedule->simulator->tasks[at];

	schedule->tasks[at].phase = PHASE_LEAD;
	schedule->simulator->started[schedule->started_count++] = at;
	if (task->leads_on_cpu) {
		schedule->wanted_cpus++;
		heap_push(&schedule->leading, schedule->cpu_clock_ns + task->lead_ns, at);
	} else {
		heap_push(&schedule->sleeping, schedule->now_ns + task->lead_ns, at);
	}
}

/*
 * Prefetches what the queue's next jobs need, which in the order of chains lies far apart. Unless
 * this is inlined at once, gcc takes it to have no effect.
 */
static inline __attribute__((always_inline)) void prefetch_jobs(const struct schedule *schedule,
								const struct job_queue *queue)
{
	const struct simulator *simulator = schedule->simulator;

	if (queue->end - queue->first <= FETCH_AHEAD)
		return;
	const uint32_t far = queue->in_order[queue->first + FETCH_AHEAD].index;
	const uint32_t near = queue->in_order[queue->first + FETCH_AHEAD / 2].index;

	__builtin_prefetch(&simulator->tasks[far]);
	__builtin_prefetch(&simulator->tasks[far].kind);
	__builtin_prefetch(&simulator->tasks[far + 1].first_successor);
	__builtin_prefetch(&simulator->times[far]);
	__builtin_prefetch(&schedule->tasks[far]);
	__builtin_prefetch(&schedule->successors[simulator->tasks[near].first_successor]);
}

static void start_next_job(struct schedule *schedule, uint32_t runner)
{
	struct runner_state *state = &schedule->runners[runner];

	if (state->running++ > 0 && state->pool)
		state->pool->free_slots--;
	state->is_starting_job = true;
	begin_lead(schedule, queue_pop(&state->ready));
	prefetch_jobs(schedule, &state->ready);
}

static bool can_start_job(const struct runner_state *state)
{
	return !state->is_starting_job && !queue_is_empty(&state->ready);
}

/* Lets the runner start a job if it can, and hands out the free slots of its pool. */
static void dispatch(struct schedule *schedule, uint32_t runner)
{
	struct runner_state *state = &schedule->runners[runner];
	struct runner_state *pool = state->pool;

	if ((state->running <= 0 || !pool) && can_start_job(state))
		start_next_job(schedule, runner);
	if (!pool)
		return;
	if (pool->free_slots > 0 && !pool->wanting.count) {
		if (can_start_job(state))
			start_next_job(schedule, runner);
		return;
	}
	if (!state->wants_slot && can_start_job(state)) {
		state->wants_slot = true;
		heap_push(&pool->wanting, queue_front(&state->ready)->key, runner);
		if (!pool->is_listed)
			schedule->full_pools[schedule->full_pool_count++] = pool;
		pool->is_listed = true;
	}
	while (pool->free_slots > 0 && pool->wanting.count) {
		const uint32_t next = heap_pop(&pool->wanting);

		schedule->runners[next].wants_slot = false;
		if (can_start_job(&schedule->runners[next]))
			start_next_job(schedule, next);
	}
	if (pool->wanting.count && pool->takes_jobs_option)
		schedule->outcome.lacked_jobs = true;
}

/* A job only joins its runner's queue, so that of all that become ready at once the first starts.
 */
static void make_ready(struct schedule *schedule, uint32_t at)
{
	const struct task *task = &schedule->simulator->tasks[at];

	schedule->tasks[at].phase = PHASE_READY;
	schedule->simulator->times[at].ready_ns = schedule->now_ns;
	if (task->is_job)
		queue_push(&schedule->runners[task->runner].ready,
			   task->priority[schedule->scenario.order], at);
	else
		begin_lead(schedule, at);
}

/* Releases the successors that need no more of the task than is done. */
static void release_successors(struct schedule *schedule, uint32_t at)
{
	const struct task *tasks = schedule->simulator->tasks;
	const struct successor *successors = schedule->successors;
	struct task_state *state = &schedule->tasks[at];
	const struct successor *first = &successors[state->next_successor];
	const struct successor *end = &successors[tasks[at + 1].first_successor];
	const struct successor *successor = first;
	bool has_ready = false;

	for (; successor < end && successor->left_share >= state->left_share; successor++) {
		struct task_state *next = &schedule->tasks[successor->task];

		if (!--next->waits_for && next->phase == PHASE_BLOCKED) {
			make_ready(schedule, successor->task);
			has_ready = true;
		}
	}
	state->next_successor += (uint32_t)(successor - first);
	for (; has_ready && first < successor; first++) {
		const struct task *next = &tasks[first->task];

		if (next->is_job && next->runner != tasks[at].runner)
			dispatch(schedule, next->runner);
	}
}

static void end_task(struct schedule *schedule, uint32_t at)
{
	const struct task *task = &schedule->simulator->tasks[at];

	schedule->simulator->times[at].end_ns = schedule->now_ns;
	if (task->kind != NODE_STEP && task->kind != NODE_RUNNER_END)
		return;
	schedule->running_steps -= task->kind == NODE_STEP;
	schedule->bytes =
		saturating_sub(schedule->bytes, (task->kind == NODE_STEP ? task : task - 1)->bytes);
	if (task->runner == NO_INDEX)
		return;
	struct runner_state *runner = &schedule->runners[task->runner];

	if (--runner->running > 0 && runner->pool)
		runner->pool->free_slots++;
}

static double drift_of(const struct schedule *schedule, uint32_t at)
{
	const uint32_t seed = schedule->scenario.drift_seed;
	/* This is Fibonacci hashing, twice over. The result must be the same in every run. */
	const uint64_t mixed = (at + ((uint64_t)seed << 32)) * UINT64_C(0x9e3779b97f4a7c15);

	return seed ? 0.75 + (double)((mixed ^ mixed >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> 54) /
				       2048 :
		      1;
}

/*
 * Gives the task an equal part of the free slots, unless a job is waiting for one. Returns the
 * share of the task that will be left when this stretch ends.
 */
static float start_workers(struct schedule *schedule, uint32_t at)
{
	const struct task *task = &schedule->simulator->tasks[at];
	struct task_state *state = &schedule->tasks[at];
	struct runner_state *pool = schedule->runners[task->runner].pool;

	if (state->left_share > task->workers_share)
		return task->workers_share;
	pool->sharers++;
	state->is_sharer = true;
	const int64_t fair_slots =
		(pool->free_slots + pool->workers + pool->sharers - 1) / pool->sharers;

	if (pool->free_slots > 0 && queue_is_empty(&schedule->runners[task->runner].ready))
		state->workers = (uint32_t)MIN(MIN(pool->free_slots, fair_slots), task->workers);
	pool->workers += state->workers;
	pool->free_slots -= state->workers;
	schedule->outcome.lacked_jobs |= state->workers < task->workers;
	return state->left_share - task->workers_share / WORKER_STRETCHES;
}

static void stop_workers(struct schedule *schedule, uint32_t at)
{
	struct task_state *state = &schedule->tasks[at];
	struct runner_state *pool = schedule->runners[schedule->simulator->tasks[at].runner].pool;

	pool->free_slots += state->workers;
	pool->workers -= state->workers;
	pool->sharers--;
	state->workers = 0;
	state->is_sharer = false;
}

static void begin_stretch(struct schedule *schedule, uint32_t at)
{
	const struct task *task = &schedule->simulator->tasks[at];
	struct task_state *state = &schedule->tasks[at];
	float left_share = state->next_successor < task[1].first_successor ?
				   schedule->successors[state->next_successor].left_share :
				   0;

	if (task->workers) {
		const float after_workers = start_workers(schedule, at);

		left_share = MAX(left_share, after_workers);
	}
	const double share =
		((double)state->left_share - (double)left_share) * drift_of(schedule, at);
	const double compute_ns = MIN(task->cpu_ns, task->own_ns) * share;

	state->left_share = left_share;
	state->sleep_ns = task->own_ns * share - compute_ns;
	state->phase = PHASE_COMPUTE;
	schedule->wanted_cpus += threads_of(task) + state->workers;
	heap_push(&schedule->computing, schedule->cpu_clock_ns + compute_ns / (1 + state->workers),
		  at);
}

static void end_lead(struct schedule *schedule, uint32_t at)
{
	const struct task *task = &schedule->simulator->tasks[at];
	struct outcome *outcome = &schedule->outcome;

	schedule->simulator->times[at].start_ns = schedule->now_ns;
	schedule->tasks[at].left_share = task->own_ns > 0 ? 1 : 0;
	schedule->wanted_cpus -= task->leads_on_cpu;
	if (task->is_job)
		schedule->runners[task->runner].is_starting_job = false;
	schedule->running_steps += task->kind == NODE_STEP;
	outcome->most_steps = MAX(outcome->most_steps, schedule->running_steps);
	schedule->bytes = saturating_add(schedule->bytes, task->bytes);
	if (schedule->bytes > outcome->memory_bytes) {
		outcome->memory_bytes = schedule->bytes;
		outcome->peak_ns = schedule->now_ns;
	}
}

/* Moves a task on from the phase that has just ended. */
static void advance(struct schedule *schedule, uint32_t at)
{
	const struct task *task = &schedule->simulator->tasks[at];
	struct task_state *state = &schedule->tasks[at];

	if (state->phase == PHASE_LEAD) {
		end_lead(schedule, at);
	} else if (state->phase == PHASE_COMPUTE) {
		schedule->wanted_cpus -= threads_of(task) + state->workers;
		if (state->is_sharer)
			stop_workers(schedule, at);
		if (state->sleep_ns > 0) {
			state->phase = PHASE_SLEEP;
			heap_push(&schedule->sleeping, schedule->now_ns + state->sleep_ns, at);
			return;
		}
	}
	release_successors(schedule, at);
	if (state->left_share > 0)
		begin_stretch(schedule, at);
	else
		end_task(schedule, at);
	if (task->runner != NO_INDEX)
		dispatch(schedule, task->runner);
}

static struct heap *earlier_heap(struct heap *a, struct heap *b)
{
	return !b->count || (a->count && comes_before(a->items[0], b->items[0])) ? a : b;
}

/* Moves both clocks to the next end of a phase, and returns that task. */
static uint32_t next_event(struct schedule *schedule)
{
	const double slowdown = MAX(1, schedule->wanted_cpus / schedule->scenario.cpus);
	struct heap *computing = earlier_heap(&schedule->computing, &schedule->leading);
	const struct heap *sleeping = &schedule->sleeping;

	schedule->outcome.lacked_cpus |= slowdown > 1;
	if (computing->count) {
		const double left_ns = MAX(0, computing->items[0].key - schedule->cpu_clock_ns);

		if (!sleeping->count ||
		    schedule->now_ns + left_ns * slowdown <= sleeping->items[0].key) {
			schedule->now_ns += left_ns * slowdown;
			schedule->cpu_clock_ns += left_ns;
			return heap_pop(computing);
		}
	}
	schedule->cpu_clock_ns += (sleeping->items[0].key - schedule->now_ns) / slowdown;
	schedule->now_ns = sleeping->items[0].key;
	return heap_pop(&schedule->sleeping);
}

/*
 * Gets the build going when nothing runs. Either the sub-makes that hold all the slots wait for a
 * job that has none, or the edges of steps that raced form a cycle. `rank` is a position in the
 * graph's sorted nodes, before which no task is blocked.
 */
static void break_deadlock(struct schedule *schedule, uint32_t *rank)
{
	const struct simulator *simulator = schedule->simulator;

	while (schedule->full_pool_count) {
		struct runner_state *pool = schedule->full_pools[schedule->full_pool_count - 1];

		if (!pool->wanting.count) {
			pool->is_listed = false;
			schedule->full_pool_count--;
			continue;
		}
		const uint32_t runner = heap_pop(&pool->wanting);

		schedule->runners[runner].wants_slot = false;
		if (can_start_job(&schedule->runners[runner])) {
			start_next_job(schedule, runner);
			return;
		}
	}
	while (schedule->tasks[simulator->graph->sorted[*rank]].phase != PHASE_BLOCKED)
		++*rank;
	const uint32_t at = simulator->graph->sorted[*rank];

	make_ready(schedule, at);
	if (simulator->tasks[at].is_job)
		dispatch(schedule, simulator->tasks[at].runner);
}

/* Starts afresh, and makes ready the tasks that wait for nothing. */
static void reset(struct schedule *schedule, struct scenario scenario)
{
	const struct simulator *simulator = schedule->simulator;

	schedule->scenario = scenario;
	schedule->successors = simulator->successors[scenario.order];
	schedule->outcome = (struct outcome){ 0 };
	schedule->now_ns = schedule->cpu_clock_ns = schedule->wanted_cpus = 0;
	schedule->bytes = schedule->running_steps = 0;
	schedule->started_count = schedule->full_pool_count = 0;
	for (uint32_t at = 0; at < simulator->graph->runners.count; at++) {
		const struct task_runner *runner = &simulator->runners[at];
		struct runner_state *state = &schedule->runners[at];

		*state = (struct runner_state){
			.ready = { state->ready.in_order,
				   .others.items = state->ready.others.items },
			.pool = runner->pool == NO_INDEX ? NULL : &schedule->runners[runner->pool],
			.wanting.items = state->wanting.items,
			.takes_jobs_option = runner->takes_jobs_option,
			.free_slots = (int64_t)(runner->takes_jobs_option ? scenario.jobs :
									    runner->slots) -
				      1,
		};
	}
	for (uint32_t at = 0; at < simulator->count; at++) {
		const struct task *task = &simulator->tasks[at];

		schedule->tasks[at] =
			(struct task_state){ task->predecessors, task->first_successor };
		if (!task->predecessors)
			make_ready(schedule, at);
	}
}

/* A forecast runs this dozens of times, so all that it calls is inlined. */
__attribute__((flatten)) struct outcome simulate(struct simulator *simulator,
						 struct scenario scenario)
{
	struct schedule *schedule = simulator->schedule;
	uint32_t rank = 0;

	reset(schedule, scenario);
	for (uint32_t at = 0; at < simulator->graph->runners.count; at++)
		dispatch(schedule, at);
	for (;;) {
		while (schedule->computing.count || schedule->leading.count ||
		       schedule->sleeping.count)
			advance(schedule, next_event(schedule));
		if (schedule->started_count == simulator->count)
			break;
		break_deadlock(schedule, &rank);
	}
	schedule->outcome.wall_ns = (uint64_t)MIN(schedule->now_ns + 0.5, 0x1p63);
	return schedule->outcome;
}

struct scenario recorded_scenario(const struct simulator *simulator)
{
	return (struct scenario){ MIN(simulator->recorded_jobs, MOST_JOBS),
				  model_usable_cpus(simulator->graph->model) };
}

struct schedule *schedule_new(struct simulator *simulator)
{
	const size_t count = simulator->count;
	const size_t runners = simulator->graph->runners.count;
	struct schedule *schedule = calloc(1, sizeof(*schedule));

	if (!schedule)
		return NULL;
	*schedule = (struct schedule){
		.simulator = simulator,
		.tasks = calloc(count + 1, sizeof(*schedule->tasks)),
		.runners = calloc(runners + 1, sizeof(*schedule->runners)),
		.room = calloc(4 * count + 2 * runners + 1, sizeof(*schedule->room)),
		.full_pools = calloc(runners + 1, sizeof(struct runner_state *)),
	};
	if (!schedule->tasks || !schedule->runners || !schedule->room || !schedule->full_pools) {
		schedule_free(schedule);
		return NULL;
	}
	/* Until the first simulation, each queue's and heap's length says how much room it needs.
	 */
	for (size_t at = 0; at < count; at++)
		if (simulator->tasks[at].is_job)
			schedule->runners[simulator->tasks[at].runner].ready.end++;
	for (size_t at = 0; at < runners; at++)
		if (simulator->runners[at].pool != NO_INDEX)
			schedule->runners[simulator->runners[at].pool].wanting.count++;
	schedule->computing.items = schedule->room;
	schedule->sleeping.items = schedule->room + count;
	schedule->leading.items = schedule->room + 2 * count;
	for (size_t at = 0, used = 2 * count + runners; at < runners; at++) {
		struct runner_state *state = &schedule->runners[at];

		state->ready.in_order = schedule->room + used;
		state->ready.others.items = state->ready.in_order + state->ready.end;
		state->wanting.items = state->ready.others.items + state->ready.end;
		used += 2 * (size_t)state->ready.end + state->wanting.count;
	}
	return schedule;
}

void schedule_free(struct schedule *schedule)
{
	if (!schedule)
		return;
	free(schedule->tasks);
	free(schedule->runners);
	free(schedule->room);
	free(schedule->full_pools);
	free(schedule);
}
