/*
 * Merges the siblings of a subtree that have the same name into one line, called a fold, and then
 * their children likewise. A build of any size then takes about as many lines as it has kinds of
 * step.
 */
#pragma once

#include "analysis/subtree.h"

struct fold {
	uint32_t first_member; /* in `members` */
	uint32_t member_count;
	uint32_t parent; /* NO_NODE at the top */
	uint32_t first_child;
	uint32_t child_count;
	uint32_t depth;
	uint64_t weight;
};

/* A fold's children are consecutive, come after it, and are heaviest first. */
struct folding {
	VECTOR(struct fold) folds;
	uint32_t *members; /* indexes of the subtree's nodes */
	uint32_t top_count;
};

struct fold_rules {
	bool merges;		 /* false gives each process its own line */
	const uint64_t *weights; /* one for each node */
	/* There is one for each node, or NULL to show all. A hidden node hides its subtree. */
	const bool *is_shown;
};

/* Returns 0 or -ENOMEM. */
int folding_build(const struct subtree *tree, const struct fold_rules *rules,
		  struct folding *ret_folding);
void folding_done(struct folding *folding);

/* Returns the next fold in depth-first order, going no deeper than `max_depth`, or NO_NODE. */
uint32_t folding_next(const struct folding *folding, uint32_t at, uint64_t max_depth);
bool folding_is_last_sibling(const struct folding *folding, uint32_t at);
