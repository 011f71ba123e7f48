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
	struct buffer title;
	struct buffer command;
	struct buffer quality_notes;
	struct label id;
	struct label parent;
	struct label status;
	struct slice_arg args[PROCESS_TEXT_ARGS + METRIC_COUNT];
};

/* Returns 0 or -ENOMEM; either way a zeroed slicer then needs process_slicer_done(). */
int process_slicer_init(struct process_slicer *slicer, const struct model *model);
void process_slicer_done(struct process_slicer *slicer);

/* The program, and its target if it has one. */
void describe_process_slice(const struct process_slicer *slicer, const struct process *process,
			    struct buffer *out);

/* Its lifetime, with its arguments and cost. Returns 0 or -ENOMEM. */
int process_slice(struct process_slicer *slicer, const struct process *process,
		  struct slice *ret_slice);
