/* This is the output of `ptally summary`, which has a row for each group of processes. */
#pragma once

#include "analysis/groups.h"
#include "view/sources.h"

enum summary_column {
	SUMMARY_KEY,
	SUMMARY_COUNT,
	SUMMARY_MIN,
	SUMMARY_MEDIAN,
	SUMMARY_P90,
	SUMMARY_P99,
	SUMMARY_MAX,
	SUMMARY_SUM,
	SUMMARY_MEAN,
	/* This is no column. It only sorts the groups by when they first appeared. */
	SUMMARY_START,
};

/* This is indexed by enum summary_column, and ends in NULL. */
extern const char *const summary_column_names[];

struct summary_view {
	const struct grouping *grouping;
	const struct sources *sources;
	uint64_t top;
};

/* Sorts the groups by that column. Keys and starts ascend, and measurements descend. */
void summary_sort(struct grouping *grouping, enum summary_column column);

/* Returns 0 or -ENOMEM. */
int render_summary(const struct output *output, enum format format,
		   const struct summary_view *view);
