/* This file writes everything that is known about one process, as JSON or as a row of CSV. */
#pragma once

#include "encode/table.h"
#include "view/json_model.h"

enum row_part {
	/* This adds how the process ended and what it cost. */
	ROW_EXIT = 1 << 0,
	/* This adds its threads, and needs MODEL_KEEP_THREADS. */
	ROW_THREADS = 1 << 1,
	/* This adds its cost by program and cgroup, and needs MODEL_KEEP_SEGMENTS. */
	ROW_SEGMENTS = 1 << 2,
};

/* Writes the fields into the object that is open. `parts` is a set of enum row_part. */
void json_row_members(struct json *json, const struct model *model, const struct process *process,
		      uint32_t parts);

/* Writes each counter as a plain number, and then the times by thread state as "state_ns". */
void json_costs(struct json *json, const struct measurement measurements[COUNTER_COUNT]);

/* Begins a CSV table of processes, and writes its heading. Returns NULL if memory ran out. */
struct table *csv_begin_rows(const struct output *output);
void csv_row(struct table *table, const struct model *model, const struct process *process,
	     struct bytes target);
