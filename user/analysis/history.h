/* Recorders filled from the model, one at a time, so that a large capture needs little memory. */
#pragma once

#include "analysis/marks.h"
#include "analysis/timeline.h"

#define HISTORY_KEEP                                                                               \
	(MODEL_KEEP_IMAGES | MODEL_KEEP_SAMPLES | MODEL_KEEP_TRANSITIONS | MODEL_KEEP_MARKS)

/* Each empties the recorder and fills it. They return 0 or -ENOMEM. */
int history_of_lifecycle(const struct model *model, const struct process *process,
			 struct series *series);
int history_of_cpu(const struct model *model, const struct process *process, struct series *series);
int history_of_rss(const struct model *model, const struct process *process, struct series *series);

/* `root` names them, and is NULL for a forest. */
int history_of_tree_cpu(const struct timeline *timeline, const struct process *root,
			struct series *series);
int history_of_tree_rss(const struct timeline *timeline, const struct process *root,
			struct series *series);

/* The recorder lasts until `take` returns. Any result but 0 ends the visit and comes back. */
struct series_visitor {
	int (*handle)(void *context, const struct series *series);
	void *context;
};

/* A recorder for each thread id, in their order; none without --states. */
int history_visit_threads(const struct model *model, const struct process *process,
			  struct series *series, struct series_visitor visitor);

struct history {
	const struct subtree *tree;
	const struct marks *marks;
	const struct timeline *timeline;
	const bool *is_shown;	     /* by process index: whose recorders to visit */
	const char *const *patterns; /* names or shell patterns; none means all */
	size_t pattern_count;
	uint64_t capacity;
};

/* The marks' recorders, the subtree's, and then each process's in order of birth. */
int history_visit(const struct history *history, struct series_visitor visitor);

/* The name without its process's start time, which a pattern can match too. */
void history_short_name(const struct series *series, struct buffer *out);

/* By process index, the `limit` members that used most CPU. The caller frees it; NULL is -ENOMEM.
 */
bool *history_choose_costliest(const struct subtree *tree, uint64_t limit);
