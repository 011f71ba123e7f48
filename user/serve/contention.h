/* Sums, for each pair of workloads, how long the one waited for a CPU that the other had. */
#pragma once

#include "model/model.h"
#include "serve/series_table.h"

/* Adds an EVENT_CONTENTION to the first value of its pair's row. Returns 0 or -ENOMEM. */
int add_contention(struct series_table *table, const struct model *model,
		   const struct event *event);
