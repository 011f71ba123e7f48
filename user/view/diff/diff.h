/*
 * This is the output of `ptally diff`, which shows what grew, shrank, appeared and vanished between
 * two recordings.
 */
#pragma once

#include "analysis/diff.h"
#include "encode/output.h"

struct diff_view {
	const struct diff *diff;
	uint64_t top;
	bool has_limit;
	double limit_percent;
};

/* Returns 0 or -ENOMEM. */
int render_diff(const struct output *output, enum format format, const struct diff_view *view);

/*
 * Appends a sentence that compares the growth of the total with the limit, or says why they cannot
 * be compared.
 */
void describe_limit_result(struct buffer *out, const struct diff_view *view);
