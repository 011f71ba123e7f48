/*
 * Gives the rates and memory of the processes alive at one instant, from the sweep at or before it.
 */
#pragma once

#include "analysis/subtree.h"

enum gauge {
	GAUGE_CPU,
	GAUGE_RSS,
	GAUGE_READ,
	GAUGE_WRITE,
	GAUGE_COUNT
};

/* CPU is in thousandths of a percent of one core, and is never clamped. */
extern const struct metric_info gauges[GAUGE_COUNT];

struct snapshot {
	const struct model *model;
	uint64_t time_ns;
	uint32_t sweeps;   /* how many came at or before that time */
	uint64_t stale_ns; /* the last one's age, if the next was overdue; else 0 */
};

/* The model needs MODEL_KEEP_SAMPLES. */
struct snapshot snapshot_at(const struct model *model, uint64_t time_ns);

/* The process must be alive at the snapshot's time. */
struct measurement snapshot_read(const struct snapshot *snapshot, const struct process *process,
				 enum gauge gauge);

/* These add up the members that are alive; see subtree_sum() and subtree_roll_up(). */
struct sum snapshot_total(const struct snapshot *snapshot, const struct subtree *tree,
			  enum gauge gauge);
struct sum *snapshot_roll_up(const struct snapshot *snapshot, const struct subtree *tree,
			     enum gauge gauge);
