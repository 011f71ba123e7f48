/* A subtree is a process with all that ever descended from it, or the forest of every process. */
#pragma once

#include "model/metric.h"

#define NO_NODE UINT32_MAX

/* A node's children are consecutive, and all come after it. */
struct subtree_node {
	const struct process *process;
	uint32_t parent; /* NO_NODE at the top */
	uint32_t first_child;
	uint32_t child_count;
	uint32_t depth;
};

/* The nodes are in breadth-first order. Siblings are sorted by pid and start time. */
struct subtree {
	const struct model *model;
	const struct process *root; /* NULL for the forest */
	VECTOR(struct subtree_node) nodes;
	uint32_t top_count; /* the first nodes, which have no parent here */
	uint32_t cycles_broken;
};

/* Adds the process's measurement to the sum, if the process should count. */
typedef void measurement_adder(const void *context, const struct process *process, struct sum *sum);

/* A NULL root builds the forest. Returns 0 or -ENOMEM. */
int subtree_build(const struct model *model, const struct process *root, struct subtree *ret_tree);
void subtree_done(struct subtree *tree);

/*
 * Returns whether the subtree holds every process, so that any that the capture missed belong to it
 * too.
 */
bool subtree_is_whole(const struct subtree *tree);

/* Returns whether a process that the capture missed may have been a child of this one. */
bool may_have_lost_children(const struct model *model, const struct process *process);

/* Calls `add` for each member, in the order of the nodes. */
struct sum subtree_sum(const struct subtree *tree, measurement_adder *add, const void *context);

/*
 * Returns each node's sum over its own subtree, for the caller to free, or NULL if memory ran out.
 */
struct sum *subtree_roll_up(const struct subtree *tree, measurement_adder *add,
			    const void *context);

/*
 * These are subtree_sum() and subtree_roll_up() for a metric that can be summed. A subtree that
 * holds every process also gets the cost of those that the capture could not list. Any other sum is
 * marked incomplete if one of those may belong to it.
 */
struct sum subtree_total(const struct subtree *tree, enum metric metric);
struct sum *subtree_metric_roll_up(const struct subtree *tree, enum metric metric);
