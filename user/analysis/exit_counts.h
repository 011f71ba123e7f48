/*
 * Counts exits by how they ended. `top` and `serve` both use this, so that they agree on what a
 * failure is, and treat a lost process like one that they saw.
 */
#pragma once

#include "model/process.h"

/* This stands for the program's name in the totals of processes whose events were lost. */
#define PROGRAM_LOST "(lost)"

struct exit_counts {
	uint64_t all; /* the sum of the next four */
	uint64_t succeeded;
	uint64_t failed; /* exited with a status other than zero */
	uint64_t signalled;
	uint64_t unknown;   /* the status could not be read */
	uint64_t oom_kills; /* these are also counted as signalled */
};

/* Returns the counts for one process that has exited. */
struct exit_counts exit_counts_of_process(const struct process *process);
struct exit_counts exit_counts_of_lost(const struct lost_totals *totals);

/*
 * Returns whether a CHANGE_LOST brings nothing new. That is common, because the capture reads the
 * totals of every cgroup again at each loss, even long after the cgroup has gone.
 */
static inline bool lost_totals_are_empty(const struct lost_totals *totals)
{
	return !totals->processes && !totals->counters.value[COUNTER_CPU_NS];
}
