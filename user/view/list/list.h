/* This is the output of `ptally list`, which has a row for each process. */
#pragma once

#include "encode/output.h"
#include "model/metric.h"

struct listing {
	const struct model *model;
	const struct process *const *rows;
	size_t count;
	/* This metric gets a column that is never dropped. */
	enum metric featured;
	/* This is a set of enum row_part. */
	uint32_t parts;
};

/* Returns 0 or -ENOMEM. */
int render_list(const struct output *output, enum format format, const struct listing *listing);
