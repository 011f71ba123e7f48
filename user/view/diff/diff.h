/*
 * This is the output of `ptally diff`, which shows what grew, shrank, appeared and vanished between
 * the baselines and a new recording.
 */
#pragma once

#include "analysis/diff/diff.h"
#include "encode/output.h"

struct growth_limit {
	bool is_set;
	double percent;
};

struct diff_view {
	const struct diff *diff;
	uint64_t top;
	struct growth_limit total_limit;
	struct growth_limit group_limit;
};

static inline bool has_limit(const struct diff_view *view)
{
	return view->total_limit.is_set || view->group_limit.is_set;
}

/* Returns 0 or -ENOMEM. */
int render_diff(const struct output *output, enum format format, const struct diff_view *view);

enum verdict {
	VERDICT_PASSED,
	VERDICT_FAILED,
	VERDICT_NOT_COMPARABLE,
};

enum verdict verdict_of(const struct diff_view *view);
bool is_row_exceeded(const struct diff_view *view, const struct diff_row *row);

/* Appends a sentence that compares the growth with the limits, or says why that cannot be done. */
void describe_verdict(struct buffer *out, const struct diff_view *view);

/* If a baseline differs from the new build in that condition, appends a sentence and returns true.
 */
bool describe_difference(struct buffer *out, const struct diff *diff, enum condition condition);

/* Formats the change as a percentage, or as a factor if it is over a hundredfold. */
struct label format_growth(uint64_t old, uint64_t new);

/* Returns what DIFF_METRIC is called. */
const char *metric_total_name(const struct diff *diff);
