/* What a trace says about one process. */
#pragma once

#include "analysis/build/target.h"
#include "export/trace/trace.h"

enum {
	PROCESS_TEXT_ARGS = 10
};

/* Holds the latest slice's text. */
struct process_slicer {
	const struct model *model;
	struct steps steps;
	struct buffer name;
	struct buffer command;
	struct buffer quality_notes;
	struct label id;
	struct label parent;
	struct label status;
	struct slice_arg args[PROCESS_TEXT_ARGS + METRIC_COUNT];
	size_t arg_count;
};

void process_slicer_done(struct process_slicer *slicer);

/* Returns the program and its target, if it has one. The text is valid until the next call. */
struct bytes process_slice_name(struct process_slicer *slicer, const struct process *process);

/* Its lifetime, with its arguments and cost. Returns 0 or -ENOMEM. */
int process_slice(struct process_slicer *slicer, const struct process *process,
		  struct slice *ret_slice);
