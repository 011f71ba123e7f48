/*
 * Packs lifetimes into few rows. Each lane is a flame chart: a process lies directly under its
 * parent if it ends no later and no sibling is there already, and otherwise at the top of the first
 * free lane. So there are about as many lanes as jobs that ran at once.
 */
#pragma once

#include "analysis/subtree.h"

struct lane_slot {
	uint64_t start_ns; /* the lifetime, cut to the window; it can be empty */
	uint64_t end_ns;
	uint32_t node; /* in the subtree */
	uint32_t lane;
	uint32_t level; /* 0 is the top of its lane; any other has its parent right above */
	uint32_t row;	/* counted over all the lanes */
};

struct lanes {
	VECTOR(struct lane_slot) slots; /* one for each node, in order of start */
	uint32_t lane_count;
	uint32_t row_count;
};

/* Returns 0 or -ENOMEM; either way a zeroed `lanes` then needs lanes_done(). */
int lanes_build(const struct subtree *tree, struct lanes *lanes);
/* Packs spans that never nest. The caller has put their times and `node` in `slots`. */
int lanes_pack(struct lanes *lanes);
void lanes_done(struct lanes *lanes);

/* These return the start and the end of a process's lifetime, clamped to the window. */
uint64_t lifetime_start_ns(const struct model *model, const struct process *process);
uint64_t lifetime_end_ns(const struct model *model, const struct process *process);
