/* Adds up the waits of a subtree's processes, by cause. */
#pragma once

#include "analysis/subtree.h"

struct wait_row {
	const struct process *process;
	struct wait wait; /* its texts are borrowed, and its tid is 0 for a whole process */
};

/* The longest comes first. */
struct wait_rows {
	VECTOR(struct wait_row) all;
};

/*
 * The model needs MODEL_KEEP_WAIT_TOTALS and, with `by_thread`, MODEL_KEEP_THREADS. A thread's rows
 * and its time on a CPU add up to its life. Returns 0 or -ENOMEM.
 */
int wait_rows_build(const struct subtree *tree, bool by_thread, struct wait_rows *rows);

/* Lists who ran while the subtree's processes waited for a CPU. Each row's peer is that culprit. */
int contention_rows_build(const struct subtree *tree, struct wait_rows *rows);
void wait_rows_done(struct wait_rows *rows);

/* Returns the counter that holds the time in the run queue. It is exact only with --states. */
enum counter queue_wait_counter(const struct model *model);
