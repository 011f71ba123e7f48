/*
 * The CPUs that the processes in scope could use, and who else used them. A capture measures this
 * at each sweep, unless its scope is the whole host.
 */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Every time here is a sum over the measured intervals within the window. */
struct cpu_supply {
	uint64_t measured_ns;  /* the length of those intervals; 0 if there are none */
	uint64_t allowed_ns;   /* the time of the CPUs that its affinity allowed */
	uint64_t usable_ns;    /* the same, up to the quota */
	uint64_t idle_ns;      /* of the allowed CPUs */
	uint64_t other_ns;     /* what anything outside the scope used of them */
	uint64_t throttled_ns; /* as in cpu.stat, which sums it over the CPUs */
	/* These two estimate how much sooner the same work would have ended without that cause. */
	uint64_t delay_by_other_ns;
	uint64_t delay_by_quota_ns;
	/* The latest quota that was lower than the allowed CPUs, or 0 and NULL. */
	uint32_t quota_millicpus;
	struct text *quota_cgroup;
	/* The CPU time and the queue wait that have been charged since the last interval ended. */
	uint64_t pending_cpu_ns;
	uint64_t pending_queue_ns;
};

struct model;

/*
 * Returns how many CPUs the processes in scope could really use: those that their affinity allowed,
 * or their quota if that is less. It is an average over the window, can be a fraction, and is above
 * zero. Other load does not lower it.
 */
double model_usable_cpus(const struct model *model);

/* Returns the number of jobs that it takes to fill those CPUs, which is at least 1. */
uint32_t model_whole_cpus(const struct model *model);
