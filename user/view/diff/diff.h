/* `diff`: what grew, shrank, appeared and vanished. */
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

/* One sentence on how the total stands against the limit, or why that cannot be said. */
void describe_verdict(struct buffer *out, const struct diff_view *view);
