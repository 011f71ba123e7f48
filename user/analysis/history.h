/* Fills series from the model one at a time, so that a large capture needs little memory. */
#pragma once

#include "analysis/marks.h"
#include "analysis/timeline.h"

#define HISTORY_KEEP                                                                               \
	(MODEL_KEEP_IMAGES | MODEL_KEEP_SAMPLES | MODEL_KEEP_TRANSITIONS | MODEL_KEEP_MARKS |      \
	 MODEL_KEEP_WAIT_SPANS)

/* Each of these empties the series and fills it. They return 0 or -ENOMEM. */
int history_of_lifecycle(const struct model *model, const struct process *process,
			 struct series *series);
int history_of_cpu(const struct model *model, const struct process *process, struct series *series);
int history_of_rss(const struct model *model, const struct process *process, struct series *series);

/* These cover a whole subtree. `root` gives the series its name, and is NULL for a forest. */
int history_of_tree_cpu(const struct timeline *timeline, const struct process *root,
			struct series *series);
int history_of_tree_rss(const struct timeline *timeline, const struct process *root,
			struct series *series);

/* The series is valid until `handle` returns. Any result but 0 ends the visit and is returned. */
struct series_visitor {
	int (*handle)(void *context, const struct series *series);
	void *context;
};

/* Visits one series for each thread id, in order of id. There are none without --states. */
int history_visit_threads(const struct model *model, const struct process *process,
			  struct series *series, struct series_visitor visitor);

/* Visits a series of wait reasons for each thread that was seen to wait, in order of id. */
int history_visit_waits(const struct model *model, const struct process *process,
			struct series *series, struct series_visitor visitor);

/* Returns the wait that gives an entry's object and peer, or NULL. */
static inline const struct wait *wait_of_entry(const struct model *model,
					       const struct series_entry *entry)
{
	return entry->wait_span ? &model->waits.spans.items[entry->wait_span - 1] : NULL;
}

struct history {
	const struct subtree *tree;
	const struct marks *marks;
	const struct timeline *timeline;
	const bool *is_shown;	     /* by process index: whose series to visit */
	const char *const *patterns; /* names or shell patterns; none means all */
	size_t pattern_count;
	uint64_t capacity;
};

/*
 * Visits the series of the marks, then those of the subtree, and then each process's in order of
 * birth.
 */
int history_visit(const struct history *history, struct series_visitor visitor);

/* Appends the series' name without its process's start time. A pattern can match this form too. */
void history_short_name(const struct series *series, struct buffer *out);

/*
 * Returns flags, by process index, for the `limit` members that used most CPU. The caller frees
 * them. Returns NULL if memory ran out.
 */
bool *history_choose_costliest(const struct subtree *tree, uint64_t limit);
