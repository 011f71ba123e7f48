/* Gives a subtree's parallelism and memory over time. The model needs MODEL_KEEP_SAMPLES. */
#pragma once

#include "analysis/subtree.h"

/* All but the memory are averages over the step. A sample's cost is spread evenly over its span. */
struct timeline_step {
	double running;	    /* CPU time over wall time: 1 is one core */
	double waiting;	    /* likewise, time in a run queue */
	double alive;	    /* processes */
	uint64_t rss_bytes; /* the highest level in `memory` that held during the step */
};

/* A timeline leaves out the lost processes, since they have no samples. */
struct timeline {
	uint64_t start_ns; /* the window */
	uint64_t end_ns;
	uint64_t step_ns; /* never 0; the last step can be shorter */
	VECTOR(struct timeline_step) steps;
	/*
	 * This is the level at the window's start, and then the members' summed RSS at each sweep.
	 */
	VECTOR(struct sweep) memory;
};

/*
 * Divides the window into at most `step_limit` steps, and none if it is empty. Returns 0 or
 * -ENOMEM; either way a zeroed timeline then needs timeline_done().
 */
int timeline_build(const struct subtree *tree, uint32_t step_limit, struct timeline *timeline);
void timeline_done(struct timeline *timeline);

static inline uint64_t timeline_step_start_ns(const struct timeline *timeline, size_t step)
{
	return step < timeline->steps.count ? timeline->start_ns + step * timeline->step_ns :
					      timeline->end_ns;
}
