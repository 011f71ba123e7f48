/* Says what a job waited for while it was idle. */
#pragma once

#include "analysis/build/report.h"

struct interval {
	uint64_t start_ns;
	uint64_t end_ns;
};

/* The intervals, in order of time, in which the job under `top` used almost no CPU. */
struct idle_time {
	const struct process *top;
	const struct interval *intervals;
	size_t count;
};

/*
 * Adds a finding with the chain of waits that explains most of the idle time. If the recording has
 * no such chain, it adds `unexplained` instead. Returns 0 or -ENOMEM.
 */
int explain_idle_time(const struct report *report, const struct idle_time *idle,
		      const struct finding *unexplained, struct findings *findings);
