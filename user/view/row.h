/* A process's row: the same fields, in the same order, as JSON and as CSV. */
#pragma once

#include "encode/table.h"
#include "view/json_model.h"

enum row_part {
	ROW_EXIT = 1 << 0,     /* how it ended and what it cost; without it, only who it is */
	ROW_THREADS = 1 << 1,  /* needs MODEL_KEEP_THREADS */
	ROW_SEGMENTS = 1 << 2, /* needs MODEL_KEEP_SEGMENTS */
};

/* Writes the members of a row into the object that is open. */
void json_row_members(struct json *json, const struct model *model, const struct process *process,
		      uint32_t parts);

/* The keys of "totals" as plain numbers, then "state_ns". */
void json_costs(struct json *json, const struct measurement measurements[COUNTER_COUNT]);

/* Fills at most TABLE_COLUMN_LIMIT columns and returns how many. */
size_t csv_row_columns(struct column *columns);
void csv_row(struct table *table, const struct model *model, const struct process *process);

/* The columns that are newer than the first release. They go last, so that no other column moves.
 */
size_t csv_added_columns(struct column *columns);
void csv_added_cells(struct table *table, const struct model *model, const struct process *process);
