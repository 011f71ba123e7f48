/* A table of values by their labels, for the metrics that are not about one group. */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "base/vector.h"

enum {
	ROW_VALUE_LIMIT = 6
};

struct series_row {
	uint64_t value[ROW_VALUE_LIMIT];
	uint64_t active_ns;
	uint64_t hidden_ns; /* if set, when it appeared; no scrape has shown it yet */
	char labels[];	    /* each begins with a comma */
};

/* Start with a zeroed table. */
struct series_table {
	VECTOR(struct series_row *) rows;
	struct hash_set by_labels;
	struct buffer labels; /* the caller writes the labels of the row that it wants here */
};

/* Returns NULL if there is no such row. */
struct series_row *series_table_find(struct series_table *table);

/*
 * Finds or adds the row, and marks it as active. Once there are `limit` rows, all new ones share
 * the row with the labels `other`. Returns NULL if memory ran out.
 */
struct series_row *series_table_get(struct series_table *table, size_t limit, const char *other,
				    uint64_t time_ns);

/* Drops the rows that were last active before that time. */
void series_table_expire(struct series_table *table, uint64_t before_ns);
void series_table_done(struct series_table *table);
