/* Makes the slice that represents one process in a trace. */
#pragma once

#include "analysis/build/target.h"
#include "export/trace/trace.h"

enum {
	PROCESS_TEXT_ARGS = 10
};

/*
 * Holds the text that the latest slice points to. Set `model` and build `steps` in a zeroed one. If
 * `name.failed` is set afterwards, memory ran out.
 */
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

/*
 * Makes a slice for the lifetime of a process, with its command and cost as arguments. The slice is
 * valid until the next call. Returns 0 or -ENOMEM.
 */
int process_slice(struct process_slicer *slicer, const struct process *process,
		  struct slice *ret_slice);
