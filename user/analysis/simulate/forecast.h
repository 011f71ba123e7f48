/* Answers the questions of `ptally simulate`, each by running a few simulations. */
#pragma once

#include "analysis/simulate/simulator.h"

enum {
	FORECAST_RUN_LIMIT = 64,
	KNOWN_OUTCOME_LIMIT = 256,
	NAMED_STEP_LIMIT = 3,
	/* More jobs have stopped helping once the build is within this of its best time. */
	USEFUL_PERCENT = 5,
	/* A safe number of jobs leaves this much of the memory to the kernel and to programs' text.
	 */
	HEADROOM_PERCENT = 5,
};

struct named_steps {
	uint32_t nodes[NAMED_STEP_LIMIT];
	size_t count;
};

struct forecast_run {
	uint32_t jobs;
	uint32_t cpus;
	uint64_t wall_ns;
	uint64_t best_order_wall_ns;
	uint64_t memory_bytes;
	uint64_t unchanged_wall_ns;	/* without the speed-ups; 0 if there are none */
	struct named_steps start_first; /* the long steps that the best order moves forward */
};

struct memory_advice {
	uint64_t limit_bytes; /* 0 if none was asked for */
	uint32_t safe_jobs;   /* 0 if even one job is too much */
	bool is_any_safe;     /* the build never has more than `safe_jobs` to run */
	uint64_t safe_bytes;
	uint64_t unsafe_bytes;	  /* with one job more */
	struct named_steps heavy; /* the largest of those that then run together */
};

struct known_outcome {
	uint32_t jobs;
	struct outcome outcome;
};

struct forecast {
	struct simulator simulator;
	uint32_t cpus; /* 0 for as many as jobs */
	uint64_t replay_wall_ns;
	struct forecast_run runs[FORECAST_RUN_LIMIT];
	size_t run_count;
	struct known_outcome known[KNOWN_OUTCOME_LIMIT]; /* from forecast_jobs() */
	size_t known_count;
	uint64_t best_wall_ns; /* the least of all the numbers of jobs that were tried */
	uint32_t useful_jobs;  /* the fewest that come close to that */
	struct memory_advice memory;
};

/*
 * Replays the recorded run. The graph must have steps. Without `wants_memory`, no outcome says how
 * much memory it needs. Returns 0 or -ENOMEM; either way the forecast needs forecast_done().
 */
int forecast_begin(struct forecast *forecast, const struct graph *graph, uint32_t cpus,
		   bool wants_memory);
void forecast_done(struct forecast *forecast);

/* Returns how far the replay is from the recorded wall time, as a share of that. It has a sign. */
double forecast_replay_error(const struct forecast *forecast);

/* Simulates that many jobs in the recorded order, unless the outcome is known already. */
struct outcome forecast_jobs(struct forecast *forecast, uint32_t jobs);

/* Drops the known outcomes, which a change of the simulator's tasks makes wrong. */
void forecast_forget(struct forecast *forecast);

/* Sets `best_wall_ns` and `useful_jobs`, which take account of the runs added so far. */
void forecast_find_useful_jobs(struct forecast *forecast);

/* Adds a run that is yet to be simulated, unless it is there already or there is no room. */
void forecast_add_run(struct forecast *forecast, uint32_t jobs);

/* Adds the recorded number of jobs, and the powers of two up to past the useful number. */
void forecast_add_default_runs(struct forecast *forecast);

/* Simulates the runs, and sorts them by their jobs. */
void forecast_simulate_runs(struct forecast *forecast);

/* Fills `memory`. The forecast must have begun with `wants_memory`, and have its runs. */
void forecast_fit_memory(struct forecast *forecast, uint64_t limit_bytes);
