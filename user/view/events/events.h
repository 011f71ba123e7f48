/* `events`: one line for each fork, exec, exit, mark and loss, written as it comes. */
#pragma once

#include "encode/output.h"
#include "model/model.h"

enum line_kind {
	LINE_FORK,
	LINE_EXEC,
	LINE_EXIT,
	LINE_LOSS,
	LINE_EVENT /* any kind whose descriptor has fields to show, such as a mark */
};

struct event_line {
	enum line_kind kind;
	uint64_t time_ns;
	const struct process *process; /* NULL for a loss, which shows the model's so far */
	const struct event *event;     /* for LINE_EVENT */
};

void render_event_heading(const struct output *output);

/* Each returns 0 or -ENOMEM. */
int render_event_text(const struct output *output, const struct model *model,
		      const struct event_line *line);
int render_event_json(FILE *file, const struct model *model, const struct event_line *line);
