/*
 * This is the output of `ptally events`, which prints a line for each fork, exec, exit, mark and
 * loss as it happens.
 */
#pragma once

#include "encode/output.h"
#include "model/model.h"

enum line_kind {
	LINE_FORK,
	LINE_EXEC,
	LINE_EXIT,
	LINE_LOSS,
	/* This stands for any other event that has fields to show, such as a mark. */
	LINE_EVENT
};

struct event_line {
	enum line_kind kind;
	uint64_t time_ns;
	/* This is NULL for LINE_LOSS, which shows all that the model has lost so far. */
	const struct process *process;
	/* Only LINE_EVENT sets this. */
	const struct event *event;
};

void render_event_heading(const struct output *output, const struct model *model);

/* Prints a line which says that the following ones are from that date, and from which host. */
void render_event_date(const struct output *output, const struct model *model, const char *date);

/* Each returns 0 or -ENOMEM. */
int render_event_text(const struct output *output, const struct model *model,
		      const struct event_line *line);
int render_event_json(FILE *file, const struct model *model, const struct event_line *line);
