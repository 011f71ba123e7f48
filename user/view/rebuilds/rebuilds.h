/* This is the output of `ptally files` and of `ptally why`. */
#pragma once

#include "analysis/graph/file_costs.h"
#include "analysis/graph/why.h"
#include "encode/output.h"

/* Each prints at most `top` rows of a table, and returns 0 or -ENOMEM. */
int render_file_costs(const struct output *output, enum format format,
		      const struct file_costs *costs, size_t top);
int render_why(const struct output *output, enum format format, const struct why *why, size_t top);
