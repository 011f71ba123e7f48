/* `tree`: a subtree's account over the capture, or its snapshot at an instant. */
#pragma once

#include "analysis/snapshot.h"
#include "analysis/subtree.h"
#include "encode/output.h"

struct tree_view {
	const struct subtree *tree;
	const struct snapshot *snapshot; /* NULL for the account */
	uint64_t max_depth;		 /* hides deeper lines, not their cost */
	bool folds;
};

/* Each returns 0 or -ENOMEM. */
int render_tree_table(const struct output *output, const struct tree_view *view);
int render_tree_json(const struct output *output, const struct tree_view *view);
int render_tree_csv(const struct output *output, const struct tree_view *view);

/* The view's series are the metrics that nest or, in a snapshot, the gauges. */
static inline size_t tree_quantity_count(const struct tree_view *view)
{
	return view->snapshot ? GAUGE_COUNT : COUNTER_COUNT;
}

const struct metric_info *tree_quantity(const struct tree_view *view, size_t quantity);

/* In a snapshot only the living are members; the dead remain as links to them. */

static inline bool tree_has_member(const struct tree_view *view, const struct process *process)
{
	return !view->snapshot || process_is_alive_at(process, view->snapshot->time_ns);
}

static inline struct measurement tree_own(const struct tree_view *view,
					  const struct process *process, size_t quantity)
{
	return view->snapshot ? snapshot_read(view->snapshot, process, (enum gauge)quantity) :
				metric_read(view->tree->model, process, (enum metric)quantity);
}

struct sum tree_total(const struct tree_view *view, size_t quantity);

/* Each node's sum over its own subtree, for the caller to free. NULL if memory ran out. */
struct sum *tree_roll_up(const struct tree_view *view, size_t quantity);
