/* Computes everything that a report on a whole recording shows. */
#pragma once

#include "analysis/build/failures.h"
#include "analysis/build/findings.h"
#include "analysis/graph/graph.h"
#include "model/metric.h"

/* The cost of all the processes whose last program has the same name. */
struct program_cost {
	const struct text *name; /* NULL if unknown */
	const struct process *first;
	uint64_t processes;
	struct sum cpu;
	struct sum runqueue;
	struct measurement peak_rss; /* of the largest */
};

struct report {
	const struct model *model;
	const struct process *root; /* NULL without a wrapped command */
	bool is_build; /* it is one job and not a host or a service, so advice on builds applies */
	uint64_t start_ns;
	uint64_t wall_ns;
	uint64_t processes; /* including the lost ones */
	uint64_t execs;
	struct sum totals[COUNTER_COUNT];
	const struct process *largest; /* by peak RSS; NULL if there are no processes */
	uint64_t largest_bytes;
	VECTOR(struct program_cost) programs;  /* costliest first */
	VECTOR(const struct process *) failed; /* in order of birth */
	VECTOR(const struct process *) still_running;
	struct steps steps;
	struct failures failures;
	struct graph graph; /* empty unless it is a build */
	struct findings findings;
};

/*
 * The model must be finished. Steps need its arguments, and the idle and serial findings need
 * activity_observer(). Returns 0 or -ENOMEM; either way the report needs report_done().
 */
int report_build(const struct model *model, struct report *report);
void report_done(struct report *report);

/*
 * Returns the wall time. A command's ends with its last process, not when the capture has shut
 * down.
 */
uint64_t elapsed_ns(const struct model *model, const struct process *root);
