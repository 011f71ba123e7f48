/*
 * Treats each process's ancestry as a call stack (make;sh;gcc;cc1), and merges equal stacks into a
 * tree. A flame graph uses it like this, with error checks:
 *
 *	CLEANUP(trie_done) struct trie trie = { .rules.metric = METRIC_CPU };
 *	trie_add(&trie, model, NULL);
 *	trie_finish(&trie);
 *	for (uint32_t at = TRIE_ROOT; at != NO_NODE; at = trie_next(&trie, at))
 *		draw(trie.nodes.items[at].name, .depth, .total.value);
 */
#pragma once

#include "analysis/distribution.h"
#include "analysis/subtree.h"

enum {
	/* The root is named "all". It holds no process, and its total includes the lost ones. */
	TRIE_ROOT = 0,
	/* From this depth on, a process with its parent's name shares its parent's frame. */
	TRIE_RECURSION_DEPTH = 128,
	/* Processes deeper than this lie side by side, by name, under one "(deeper)" frame. */
	TRIE_DEPTH_LIMIT = 256,
};

enum frame_kind {
	FRAME_ROOT,
	FRAME_PROCESS,
	FRAME_THREAD, /* "[thread NAME]" or "[thread NAME TID]" */
	/*
	 * "(lost)" stands for ancestors that were not recorded. At the top, it also holds their
	 * cost.
	 */
	FRAME_LOST,
	FRAME_DEEPER,
};

enum thread_frames {
	THREADS_FOLDED,
	THREADS_EACH, /* this and the next need MODEL_KEEP_THREADS */
	THREADS_BY_NAME,
};

/*
 * A population is either the processes of one node that had no children (terminal), or those that
 * had some (intermediate).
 */
struct population {
	struct sum own;	    /* `members` counts the processes */
	uint64_t early;	    /* how many began before the capture or the window */
	size_t first_value; /* in the trie's `values`; there are `own.contributors` of them */
};

/* A node comes after its parent. */
struct trie_node {
	const struct text *name; /* arbitrary bytes */
	uint32_t parent;	 /* this and the next two can be NO_NODE */
	uint32_t first_child;	 /* children are in order of name */
	uint32_t next_sibling;
	uint32_t depth;
	enum frame_kind kind;
	bool may_have_lost_children;
	uint64_t folded; /* how many are here by recursion past TRIE_RECURSION_DEPTH */
	struct population terminal;
	struct population intermediate;
	/* This includes all the nodes below. It has no value for a metric that cannot be summed. */
	struct measurement total;
};

struct trie_rules {
	enum metric metric;
	enum thread_frames threads;
	bool keeps_values; /* for trie_distribution() */
};

struct trie_entry {
	uint64_t value;
	uint32_t node;
	bool is_terminal;
};

/* Start with a zeroed trie and set `rules`. It stays valid after its models are freed. */
struct trie {
	struct trie_rules rules;
	VECTOR(struct trie_node) nodes;
	uint64_t processes;	/* including the lost ones */
	uint64_t unique_stacks; /* nodes with a terminal member */
	uint32_t depth;		/* of the deepest node */
	uint32_t lost_node;	/* the top "(lost)" frame if it holds a cost, else TRIE_ROOT */
	struct loss loss;	/* of all recordings */
	bool is_incomplete;
	VECTOR(struct trie_entry) entries;
	uint64_t *values;
	struct hash_set by_frame;
	struct text_pool names;
};

/* Returns the options for a model that serves only a trie with those rules. */
struct model_options trie_model_options(const struct trie_rules *rules);

/*
 * Merges a finished model in. `ret_nodes` is NULL, or has room for each process's node, by the
 * process's index. Each of these two returns 0 or -ENOMEM.
 */
int trie_add(struct trie *trie, const struct model *model, uint32_t *ret_nodes);

/* Links the children and adds up the totals. Call it once, after the last model. */
int trie_finish(struct trie *trie);
void trie_done(struct trie *trie);

/*
 * These return the next node in depth-first order, or NO_NODE. trie_skip() skips the descendants.
 */
uint32_t trie_next(const struct trie *trie, uint32_t at);
uint32_t trie_skip(const struct trie *trie, uint32_t at);

/* Fills `path` with the nodes from depth 1 down to `at`, and returns how many. */
#define TRIE_PATH_LIMIT (TRIE_DEPTH_LIMIT + 3)
uint32_t trie_path(const struct trie *trie, uint32_t at, uint32_t path[TRIE_PATH_LIMIT]);

/* Returns the sum of both populations. Over all nodes, these add up to the root's total. */
struct sum trie_own(const struct trie_node *node);

/* Returns the distribution of the members' own values. Lost processes have none. */
struct distribution trie_distribution(const struct trie *trie, const struct trie_node *node,
				      const struct population *population);
