/*
 * Finds the chain of steps that decided when the build ended. No build graph is read: each step is
 * assumed to have waited for whichever of its siblings ended last before it began.
 */
#pragma once

#include "analysis/build/target.h"

/*
 * A link is a whole step, a process without children, or a long interval that a parent spent
 * between two children.
 */
struct path_link {
	const struct process *process;
	uint64_t start_ns;
	uint64_t end_ns;
};

static inline uint64_t path_link_ns(const struct path_link *link)
{
	return link->end_ns - link->start_ns;
}

struct critical_path {
	VECTOR(struct path_link) links; /* in order of time, and never overlapping */
	uint64_t length_ns;		/* their sum; the rest of the wall time lies between them */
};

/*
 * Finds the path through `root` and its descendants, between two instants. Returns 0 or -ENOMEM;
 * either way the caller frees `links`.
 */
int critical_path_build(const struct steps *steps, const struct process *root, uint64_t start_ns,
			uint64_t end_ns, struct critical_path *path);
