/* A process and all that ever descended from it, or the forest of every process. */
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

/* Nodes are root first, then breadth first, siblings by pid and start time. */
struct subtree {
	const struct model *model;
	const struct process *root; /* NULL for the forest */
	VECTOR(struct subtree_node) nodes;
	uint32_t top_count; /* the first nodes, which have no parent here */
	uint32_t cycles_broken;
};

/* Adds the process's figure to the sum, if the process is a member. */
typedef void measurement_adder(const void *context, const struct process *process, struct sum *sum);

/* With a NULL root, the forest. Returns 0 or -ENOMEM. */
int subtree_build(const struct model *model, const struct process *root, struct subtree *ret_tree);
void subtree_done(struct subtree *tree);

/* Whether it holds every process, and so owns all that was lost. */
bool subtree_is_whole(const struct subtree *tree);

/* Whether a lost or untracked process may have descended from this one directly. */
bool may_own_loss(const struct model *model, const struct process *process);

/* Over the members, in their order. */
struct sum subtree_sum(const struct subtree *tree, measurement_adder *add, const void *context);

/* Each node's sum over its own subtree, for the caller to free. NULL if memory ran out. */
struct sum *subtree_roll_up(const struct subtree *tree, measurement_adder *add,
			    const void *context);

/* The account of a metric that nests: with the loss if it is whole, else partial if it may be. */
struct sum subtree_total(const struct subtree *tree, enum metric metric);
struct sum *subtree_account_roll_up(const struct subtree *tree, enum metric metric);
