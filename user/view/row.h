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

/* Begins a CSV table of processes, and writes its heading. Returns NULL if memory ran out. */
struct table *csv_begin_rows(const struct output *output);
void csv_row(struct table *table, const struct model *model, const struct process *process,
	     struct bytes target);
