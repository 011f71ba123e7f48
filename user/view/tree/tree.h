/*
 * This is the output of `ptally tree`. It shows either a subtree's totals over the whole capture,
 * or a snapshot of its rates and sizes at one instant.
 */
#pragma once

#include "analysis/snapshot.h"
#include "analysis/subtree.h"
#include "encode/output.h"

struct tree_view {
	const struct subtree *tree;
	/* This is NULL if the view shows totals. */
	const struct snapshot *snapshot;
	/* Deeper lines are hidden, but their cost still counts. */
	uint64_t max_depth;
	/* Siblings with the same name share a line. */
	bool folds;
};

/* Returns the merging that a folded table of the whole recording's totals allows for. */
static inline struct model_merging tree_table_merging(void)
{
	return (struct model_merging){ MERGE_SIBLINGS, MERGE_AFTER_PROCESSES, COUNTER_CPU_NS,
				       .keeps_costliest = true };
}

/* Each returns 0 or -ENOMEM. */
int render_tree_table(const struct output *output, const struct tree_view *view);
int render_tree_json(const struct output *output, const struct tree_view *view);
int render_tree_csv(const struct output *output, const struct tree_view *view);

/*
 * A quantity is something that the tree shows for each process. It is an enum gauge in a snapshot,
 * and otherwise a counter, which adds up over a subtree. The functions below hide that
 * difference, so that each format is written only once.
 */
static inline size_t tree_quantity_count(const struct tree_view *view)
{
	return view->snapshot ? GAUGE_COUNT : COUNTER_COUNT;
}

const struct metric_info *tree_quantity_info(const struct tree_view *view, size_t quantity);

/*
 * Returns whether the process counts in the view. In a snapshot only living processes do, and an
 * ended one is shown only to connect its descendants to the tree.
 */
static inline bool tree_has_member(const struct tree_view *view, const struct process *process)
{
	return !view->snapshot || process_is_alive_at(process, view->snapshot->time_ns);
}

/* Returns the process's own value, without its descendants. */
static inline struct measurement tree_own(const struct tree_view *view,
					  const struct process *process, size_t quantity)
{
	return view->snapshot ? snapshot_read(view->snapshot, process, (enum gauge)quantity) :
				metric_read(view->tree->model, process, (enum metric)quantity);
}

struct sum tree_total(const struct tree_view *view, size_t quantity);

/*
 * Returns an array with each node's sum over its own subtree, which the caller frees. Returns NULL
 * if memory ran out.
 */
struct sum *tree_roll_up(const struct tree_view *view, size_t quantity);
