/* Prints the result of `ptally waits`. */
#pragma once

#include "analysis/wait_chains.h"
#include "analysis/waits.h"
#include "encode/output.h"

struct waits_view {
	const struct subtree *tree;
	const struct wait_rows *rows;
	const struct wait_rows *contention;
	const struct wait_chains *chains; /* of the processes that were still waiting at the end */
	uint64_t top;			  /* how many rows, and lines of chains, to show */
	bool by_thread;
	bool is_now; /* the capture has just been made */
};

/* Returns 0 or -ENOMEM. */
int render_waits(const struct output *output, enum format format, const struct waits_view *view);
