/* `list`: a row for each process. */
#pragma once

#include "encode/output.h"
#include "model/metric.h"

struct listing {
	const struct model *model;
	const struct process *const *rows;
	size_t count;
	enum metric featured; /* gets a column even if it has none by default */
	uint32_t parts;	      /* of enum row_part */
};

/* Returns 0 or -ENOMEM. */
int render_list(const struct output *output, enum format format, const struct listing *listing);
