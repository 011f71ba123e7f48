#include "analysis/simulate/forecast.h"

#include <math.h>

enum {
	/* The memory must suffice in the recorded timing, and in this many that drift from it. */
	DRIFTS = 4,
	/* A search tries every number of jobs until it has simulated this many tasks. */
	SCANNED_TASKS = 4000000,
	MOST_GUESSES = 3,
	DEFAULT_RUNS_UP_TO = 4096
};

static struct scenario scenario_of(const struct forecast *forecast, uint32_t jobs)
{
	return (struct scenario){ jobs, forecast->cpus ?: jobs };
}

static void keep_outcome(struct forecast *forecast, uint32_t jobs, struct outcome outcome)
{
	if (forecast->known_count < KNOWN_OUTCOME_LIMIT)
		forecast->known[forecast->known_count++] = (struct known_outcome){ jobs, outcome };
	forecast->best_wall_ns = MIN(forecast->best_wall_ns, outcome.wall_ns);
}

int forecast_begin(struct forecast *forecast, const struct graph *graph, uint32_t cpus,
		   bool wants_memory)
{
	struct simulator *simulator = &forecast->simulator;

	*forecast = (struct forecast){ .cpus = cpus, .best_wall_ns = UINT64_MAX };
	if (simulator_init(simulator, graph, NO_INDEX) < 0 ||
	    (wants_memory && simulator_add_memory(simulator) < 0))
		return -ENOMEM;
	const struct scenario recorded = recorded_scenario(simulator);
	const struct outcome replay = simulate(simulator, recorded);

	forecast->replay_wall_ns = replay.wall_ns;
	/* With the same CPUs, the replay is also the prediction for the recorded jobs. */
	if (recorded.jobs && recorded.cpus == scenario_of(forecast, recorded.jobs).cpus)
		keep_outcome(forecast, recorded.jobs, replay);
	return 0;
}

void forecast_done(struct forecast *forecast)
{
	simulator_done(&forecast->simulator);
}

double forecast_replay_error(const struct forecast *forecast)
{
	const double recorded_ns = (double)forecast->simulator.recorded_wall_ns;

	return ((double)forecast->replay_wall_ns - recorded_ns) / MAX(recorded_ns, 1);
}

/* Returns whether any larger number of jobs has the same outcome. */
static bool is_final(const struct forecast *forecast, struct outcome outcome)
{
	return !outcome.lacked_jobs && (forecast->cpus || !outcome.lacked_cpus);
}

struct outcome forecast_jobs(struct forecast *forecast, uint32_t jobs)
{
	for (size_t at = 0; at < forecast->known_count; at++) {
		const struct known_outcome *known = &forecast->known[at];

		if (known->jobs == jobs ||
		    (known->jobs < jobs && is_final(forecast, known->outcome)))
			return known->outcome;
	}
	const struct outcome outcome = simulate(&forecast->simulator, scenario_of(forecast, jobs));

	keep_outcome(forecast, jobs, outcome);
	return outcome;
}

void forecast_forget(struct forecast *forecast)
{
	forecast->known_count = 0;
	forecast->best_wall_ns = UINT64_MAX;
}

/*
 * Returns the fewest jobs for which the test holds, taking it to hold for all from there to `most`.
 * The search begins at `least`, where the answer is most likely.
 */
static uint32_t fewest_jobs(struct forecast *forecast, uint32_t least, uint32_t most,
			    bool (*holds)(struct forecast *, uint32_t))
{
	for (uint32_t stride = 1; least < most; stride *= 4) {
		const uint32_t jobs = MIN(least + stride - 1, most - 1);

		if (holds(forecast, jobs)) {
			most = jobs;
			break;
		}
		least = jobs + 1;
	}
	while (least < most) {
		const uint32_t jobs = least + (most - least) / 2;

		if (holds(forecast, jobs))
			most = jobs;
		else
			least = jobs + 1;
	}
	return most;
}

static uint64_t near_best_ns(const struct forecast *forecast)
{
	return scale(forecast->best_wall_ns, 100 + USEFUL_PERCENT, 100);
}

static bool is_near_best(struct forecast *forecast, uint32_t jobs)
{
	const uint64_t wall_ns = forecast_jobs(forecast, jobs).wall_ns;

	return wall_ns <= near_best_ns(forecast);
}

/* These sums of time limit what any order of the steps can gain. */
struct workload {
	double cpu_ns;
	double slot_ns;	  /* for which jobs hold a slot of the main pool */
	double serial_ns; /* the longest chain, or the main runner's time to start its jobs */
};

static struct workload sum_workload(const struct simulator *simulator)
{
	struct workload load = { 0 };
	double leads_ns = 0;

	for (const struct task *task = simulator->tasks; task < simulator->tasks + simulator->count;
	     task++) {
		load.cpu_ns += task->cpu_ns;
		load.serial_ns = MAX(load.serial_ns, -task->priority[ORDER_LONGEST_CHAIN]);
		if (task->kind != NODE_STEP || task->runner == NO_INDEX ||
		    simulator->main_pool == NO_INDEX)
			continue;
		if (simulator->runners[task->runner].pool == simulator->main_pool)
			load.slot_ns += task->lead_ns + task->own_ns;
		if (task->runner == simulator->main_pool)
			leads_ns += task->lead_ns;
	}
	load.serial_ns = MAX(load.serial_ns, leads_ns);
	return load;
}

/* Searches below the fewest jobs that are known to come near the best time. */
static uint32_t search_useful_jobs(struct forecast *forecast)
{
	const struct known_outcome *end = forecast->known + forecast->known_count;
	const uint64_t near_ns = near_best_ns(forecast);
	const struct workload load = sum_workload(&forecast->simulator);
	/* Fewer job slots, or CPUs, than this cannot do the work in that time. */
	const double jobs =
		MAX(forecast->cpus ? 0 : load.cpu_ns, load.slot_ns) / ((double)near_ns + 1);
	uint32_t least = (uint32_t)MIN(MAX(ceil(jobs), 1), MOST_JOBS);
	uint32_t most = MOST_JOBS;
	uint32_t too_few = 0;

	for (const struct known_outcome *known = forecast->known; known < end; known++)
		if (known->outcome.wall_ns <= near_ns)
			most = MIN(most, known->jobs);
	for (const struct known_outcome *known = forecast->known; known < end; known++)
		if (known->jobs < most)
			too_few = MAX(too_few, known->jobs);
	least = MAX(least, too_few + 1);
	/* The time often falls in inverse proportion to the jobs, which makes for a good guess. */
	for (uint32_t guesses = 0; too_few && least < most && guesses < MOST_GUESSES; guesses++) {
		const uint64_t wall_ns = forecast_jobs(forecast, too_few).wall_ns;
		const uint32_t guess = (uint32_t)MIN(
			MAX(scale(too_few, wall_ns, near_ns + 1) + 1, least), most - 1);

		if (is_near_best(forecast, guess))
			return fewest_jobs(forecast, least, guess, is_near_best);
		too_few = guess;
		least = guess + 1;
	}
	return fewest_jobs(forecast, least, most, is_near_best);
}

/* Unlimited jobs are not always the fastest, since they take CPUs from the longest chain. */
void forecast_find_useful_jobs(struct forecast *forecast)
{
	uint64_t best_ns;

	for (size_t at = 0; at < forecast->run_count; at++)
		forecast_jobs(forecast, forecast->runs[at].jobs);
	if (forecast->cpus)
		forecast_jobs(forecast, forecast->cpus);
	const uint32_t most_steps = forecast_jobs(forecast, MOST_JOBS).most_steps;

	/* With more jobs than CPUs the time goes up and down, so a small build tries each number.
	 */
	if (forecast->cpus && most_steps <= KNOWN_OUTCOME_LIMIT / 2 &&
	    (uint64_t)most_steps * forecast->simulator.count <= SCANNED_TASKS)
		for (uint32_t jobs = 1; jobs <= most_steps; jobs++)
			forecast_jobs(forecast, jobs);
	/* The search itself can find a better time. */
	do {
		best_ns = forecast->best_wall_ns;
		forecast->useful_jobs = search_useful_jobs(forecast);
	} while (forecast->best_wall_ns < best_ns);
}

void forecast_add_run(struct forecast *forecast, uint32_t jobs)
{
	for (size_t at = 0; at < forecast->run_count; at++)
		if (forecast->runs[at].jobs == jobs)
			return;
	if (forecast->run_count < FORECAST_RUN_LIMIT)
		forecast->runs[forecast->run_count++] =
			(struct forecast_run){ jobs, forecast->cpus ?: jobs };
}

void forecast_add_default_runs(struct forecast *forecast)
{
	const uint32_t recorded = forecast->simulator.recorded_jobs;

	for (uint32_t jobs = 1; jobs <= DEFAULT_RUNS_UP_TO && jobs / 2 <= forecast->useful_jobs;
	     jobs *= 2)
		forecast_add_run(forecast, jobs);
	if (recorded && recorded < MOST_JOBS)
		forecast_add_run(forecast, recorded);
	forecast_find_useful_jobs(forecast);
	forecast_add_run(forecast, forecast->useful_jobs);
}

/* Keeps the steps with the largest weights, in that order. `weights` has one for each. */
static void name_step(struct named_steps *steps, double *weights, uint32_t node, double weight)
{
	size_t at = steps->count;

	for (size_t each = 0; each < steps->count; each++)
		if (steps->nodes[each] == node)
			return;
	for (; at && weight > weights[at - 1]; at--) {
		if (at < NAMED_STEP_LIMIT) {
			steps->nodes[at] = steps->nodes[at - 1];
			weights[at] = weights[at - 1];
		}
	}
	if (at == NAMED_STEP_LIMIT)
		return;
	steps->nodes[at] = node;
	weights[at] = weight;
	steps->count = MIN(steps->count + 1, (size_t)NAMED_STEP_LIMIT);
}

/*
 * Finds the chains that the latest simulation, in the recorded order, started so late that they
 * could not end within the best order's time. Names the longest step of each, longest chain first.
 */
static void find_late_steps(const struct simulator *simulator, struct forecast_run *run)
{
	const double gain_ns = (double)(run->wall_ns - run->best_order_wall_ns);
	double weights[NAMED_STEP_LIMIT];

	for (uint32_t at = 0; at < simulator->count; at++) {
		const struct task *task = &simulator->tasks[at];
		const double chain_ns = -task->priority[ORDER_LONGEST_CHAIN];
		const double late_ns =
			simulator->times[at].start_ns + chain_ns - (double)run->best_order_wall_ns;

		if (task->kind == NODE_STEP && late_ns >= gain_ns / 2 &&
		    simulator->times[at].start_ns - simulator->times[at].ready_ns >= gain_ns / 4)
			name_step(&run->start_first, weights, task->longest_on_chain, chain_ns);
	}
}

static int fewer_jobs_first(const void *left, const void *right)
{
	return COMPARE(((const struct forecast_run *)left)->jobs,
		       ((const struct forecast_run *)right)->jobs);
}

void forecast_simulate_runs(struct forecast *forecast)
{
	qsort(forecast->runs, forecast->run_count, sizeof(*forecast->runs), fewer_jobs_first);
	simulator_rank_chains(&forecast->simulator);
	const struct workload load = sum_workload(&forecast->simulator);

	for (struct forecast_run *run = forecast->runs; run < forecast->runs + forecast->run_count;
	     run++) {
		const struct outcome outcome = forecast_jobs(forecast, run->jobs);
		const double shared_ns = MAX(load.cpu_ns / run->cpus, load.slot_ns / run->jobs);
		struct scenario by_chains = scenario_of(forecast, run->jobs);

		run->wall_ns = run->best_order_wall_ns = outcome.wall_ns;
		run->memory_bytes = outcome.memory_bytes;
		/* Steps that can only run one at a time take as long in any order. */
		const bool is_serial = run->jobs == 1 && outcome.most_steps <= 1 &&
				       !forecast->simulator.has_fixed_pools;

		if (is_serial ||
		    MAX(shared_ns, load.serial_ns) >= (double)scale(run->wall_ns, 99, 100))
			continue;
		by_chains.order = ORDER_LONGEST_CHAIN;
		simulator_sort_successors(&forecast->simulator);
		const uint64_t by_chains_ns = simulate(&forecast->simulator, by_chains).wall_ns;

		run->best_order_wall_ns = MIN(outcome.wall_ns, by_chains_ns);
		if (run->best_order_wall_ns >= scale(run->wall_ns, 99, 100))
			continue;
		simulate(&forecast->simulator, scenario_of(forecast, run->jobs));
		find_late_steps(&forecast->simulator, run);
	}
}

/* What one number of jobs needs, in the recorded timing and its drifts. */
struct memory_need {
	uint64_t bytes;
	struct scenario worst;
	bool is_final; /* any larger number needs the same */
};

static struct memory_need need_of(struct forecast *forecast, uint32_t jobs)
{
	struct memory_need need = { 0, scenario_of(forecast, jobs), true };

	for (struct scenario each = need.worst; each.drift_seed <= DRIFTS; each.drift_seed++) {
		const struct outcome outcome = simulate(&forecast->simulator, each);

		need.is_final &= is_final(forecast, outcome);
		if (outcome.memory_bytes > need.bytes) {
			need.bytes = outcome.memory_bytes;
			need.worst = each;
		}
	}
	return need;
}

/* Also notes in the advice a number of jobs that fits. */
static bool is_too_large(struct forecast *forecast, uint32_t jobs)
{
	struct memory_advice *advice = &forecast->memory;
	const struct memory_need need = need_of(forecast, jobs);

	if (need.bytes > scale(advice->limit_bytes, 100 - HEADROOM_PERCENT, 100))
		return true;
	advice->safe_jobs = jobs;
	advice->safe_bytes = MAX(advice->safe_bytes, need.bytes);
	advice->is_any_safe = need.is_final || jobs == MOST_JOBS;
	return false;
}

/* Returns the next number of jobs to try. It skips neither a run nor the recorded number. */
static uint32_t next_to_try(const struct forecast *forecast, uint32_t jobs)
{
	const struct simulator *simulator = &forecast->simulator;
	uint32_t next = MIN(2 * jobs, MOST_JOBS);

	if ((uint64_t)jobs * simulator->count * (DRIFTS + 1) < SCANNED_TASKS)
		return jobs + 1;
	for (size_t at = 0; at < forecast->run_count; at++)
		if (forecast->runs[at].jobs > jobs)
			next = MIN(next, forecast->runs[at].jobs);
	return simulator->recorded_jobs > jobs ? MIN(next, simulator->recorded_jobs) : next;
}

static void find_heavy_steps(struct forecast *forecast)
{
	const struct simulator *simulator = &forecast->simulator;
	struct memory_advice *advice = &forecast->memory;
	const struct memory_need need = need_of(forecast, advice->safe_jobs + 1);
	const double peak_ns = simulate(&forecast->simulator, need.worst).peak_ns;
	double weights[NAMED_STEP_LIMIT] = { 0 };

	advice->unsafe_bytes = need.bytes;
	for (uint32_t at = 0; at < simulator->count; at++)
		if (simulator->tasks[at].kind == NODE_STEP &&
		    simulator->times[at].start_ns <= peak_ns &&
		    peak_ns <= simulator->times[at].end_ns)
			name_step(&advice->heavy, weights, at, (double)simulator->tasks[at].bytes);
	/* A step that is far smaller than the largest is not worth keeping apart from it. */
	while (advice->heavy.count > 1 && weights[advice->heavy.count - 1] < weights[0] / 4)
		advice->heavy.count--;
}

/* More jobs can need less memory, since other steps then meet. So the search goes upward. */
void forecast_fit_memory(struct forecast *forecast, uint64_t limit_bytes)
{
	struct memory_advice *advice = &forecast->memory;
	uint32_t jobs = 1;

	*advice = (struct memory_advice){ .limit_bytes = limit_bytes };
	for (; !is_too_large(forecast, jobs); jobs = next_to_try(forecast, jobs)) {
		if (advice->is_any_safe) {
			advice->safe_jobs = forecast_jobs(forecast, MOST_JOBS).most_steps;
			return;
		}
	}
	advice->safe_jobs = fewest_jobs(forecast, advice->safe_jobs + 1, jobs, is_too_large) - 1;
	find_heavy_steps(forecast);
}
