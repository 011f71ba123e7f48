/* Sums, for each pair of workloads, how long the one waited for a CPU that the other had. */
#pragma once

#include "base/buffer.h"
#include "model/model.h"

struct contention_pair {
	uint64_t waited_ns;
	uint64_t active_ns;
	char labels[]; /* each begins with a comma */
};

/* Start with a zeroed table. */
struct contention_table {
	VECTOR(struct contention_pair *) pairs;
	struct hash_set by_labels;
	struct buffer labels;
	struct buffer name;
};

/* Adds an EVENT_CONTENTION. Returns 0 or -ENOMEM. */
int contention_table_add(struct contention_table *table, const struct model *model,
			 const struct event *event);

/* Drops the pairs that were last active before that time. */
void contention_table_expire(struct contention_table *table, uint64_t before_ns);
void contention_table_done(struct contention_table *table);
