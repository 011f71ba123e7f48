/* `stacks`: a finished trie as a report, as folded lines, or as JSON. */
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
	const char *program; /* only the stacks that have this frame; NULL for all */
	enum aggregation aggregation;
	uint64_t top;
	bool is_one_list; /* in the order of `aggregation`, in place of the two rankings */
};

/* Each returns 0 or -ENOMEM. All need the trie's values, except folded lines of a sum. */
int render_stacks_text(const struct output *output, const struct stacks_view *view);
int render_stacks_folded(FILE *file, const struct stacks_view *view);
int render_stacks_json(FILE *file, const struct stacks_view *view);

bool stacks_is_program(const struct stacks_view *view, const struct trie_node *node);

/* For each node, whether the view's program is on its path, for the caller to free; or NULL. */
bool *stacks_select(const struct stacks_view *view);

/* The sum of the members' own figures or, for peaks, the largest. */
struct measurement stacks_local(const struct trie *trie, const struct trie_node *node,
				const struct population *population);
