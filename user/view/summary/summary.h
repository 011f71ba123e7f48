/* `summary`: a row for each group. */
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
	SUMMARY_START, /* only an order: as the groups first appeared */
};

/* By enum summary_column, and ended by NULL. */
extern const char *const summary_column_names[];

struct summary_view {
	const struct grouping *grouping;
	const struct sources *sources;
	uint64_t top;
};

/* Keys and starts ascend; figures descend. */
void summary_sort(struct grouping *grouping, enum summary_column column);

/* Returns 0 or -ENOMEM. */
int render_summary(const struct output *output, enum format format,
		   const struct summary_view *view);
