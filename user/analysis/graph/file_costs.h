/* Finds what each file of a build costs to change. */
#pragma once

#include "analysis/graph/dependents.h"

struct file_cost {
	const struct text *path;
	uint32_t readers; /* steps, other than those that wrote it */
	uint32_t writers;
	struct rebuild rebuild; /* of its readers and all that depends on them */
};

struct file_costs {
	const struct graph *graph;
	VECTOR(struct file_cost) all; /* costliest first */
	size_t system_files;	      /* how many were left out */
	size_t configure_inputs; /* how many were left out because only configure steps read them */
};

/* Returns 0 or -ENOMEM; either way the result needs file_costs_done(). */
int file_costs_build(const struct graph *graph, bool has_all_files, struct file_costs *costs);
void file_costs_done(struct file_costs *costs);
