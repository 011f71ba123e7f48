/*
 * This is the output of `ptally stacks`. A stack is a chain of ancestors, such as make;sh;gcc;cc1,
 * and analysis/trie.h merges all of them into a trie.
 */
#pragma once

#include "analysis/trie.h"
#include "view/sources.h"

enum aggregation {
	AGGREGATE_TIME,
	AGGREGATE_COUNT
};

struct stacks_view {
	const struct trie *trie;
	const struct sources *sources;
	/* Unless this is NULL, only the stacks that contain this program are shown. */
	const char *program;
	enum aggregation aggregation;
	uint64_t top;
	/* This prints one ranking, by `aggregation`, instead of one by cost and one by count. */
	bool is_one_list;
};

/*
 * Each of these returns 0 or -ENOMEM. They need a trie that was built with `keeps_values`, except
 * for folded lines of a metric other than RSS. Folded lines are the input of flamegraph.pl.
 */
int render_stacks_text(const struct output *output, const struct stacks_view *view);
int render_stacks_folded(FILE *file, const struct stacks_view *view);
int render_stacks_json(FILE *file, const struct stacks_view *view);

/* Returns whether the node is the program that the view asks for. */
bool stacks_is_program(const struct stacks_view *view, const struct trie_node *node);

/*
 * Returns an array that says for each node whether it is shown, because the view's program is on
 * its path or the view names none. The caller frees it. Returns NULL if memory ran out.
 */
bool *stacks_select(const struct stacks_view *view);

/* Returns the sum of those processes' own values or, for peak RSS, the largest. */
struct measurement stacks_local(const struct trie *trie, const struct trie_node *node,
				const struct population *population);
