/* Adds up the steps that would run again after some others, because they read what those wrote. */
#pragma once

#include "analysis/graph/graph.h"

struct rebuild {
	uint64_t steps;
	uint64_t cpu_ns;
};

struct dependents {
	const struct graph *graph;
	struct node_lists readers; /* by node: the steps that read a file of its */
	struct rebuild *of_step;   /* by node: its own rebuild, once that is known */
	uint32_t *queue;
	uint32_t *visited_in; /* by node: the last search that reached it */
	uint32_t searches;
	struct hash_set known_sets;
	struct arena memory;
};

/* Returns 0 or -ENOMEM; either way the result needs dependents_done(). */
int dependents_begin(struct dependents *dependents, const struct graph *graph);
void dependents_done(struct dependents *dependents);

/*
 * Sums up the steps of one of the lists and all that depend on them, each once. The lists must
 * outlast `dependents`. Returns 0 or -ENOMEM.
 */
int dependents_sum(struct dependents *dependents, const struct node_lists *lists, uint32_t list,
		   struct rebuild *ret_rebuild);
