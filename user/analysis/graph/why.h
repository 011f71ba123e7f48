/* Explains why each step of a build ran, from what has changed since an earlier build. */
#pragma once

#include "analysis/graph/dependents.h"

/* If several of these hold for a step, the first one counts. */
enum rerun_reason {
	RERUN_NEW,
	RERUN_COMMAND_CHANGED,
	RERUN_INPUT_CHANGED,
	RERUN_DEPENDENCY_REBUILT,
	RERUN_OUTPUT_MISSING,
	RERUN_NOTHING_CHANGED,
	RERUN_REASONS
};

struct rerun {
	const struct graph_node *step;
	enum rerun_reason reason;
	const struct text *arguments;	   /* with RERUN_COMMAND_CHANGED: how they differ */
	const struct text *missing_output; /* with RERUN_OUTPUT_MISSING */
	uint32_t first_file;		   /* an index into `files` */
	uint32_t file_count;
};

/* Something at the root of the build, which no other step explains. */
struct rerun_cause {
	enum rerun_reason reason;
	const struct text *text; /* a path or a target; with RERUN_COMMAND_CHANGED, the arguments */
	struct rebuild rebuild;	 /* a step with several causes counts in each of them */
	const struct text *missing_output; /* with RERUN_OUTPUT_MISSING */
};

struct why {
	const struct graph *graph;
	bool is_partial;		   /* either graph is */
	VECTOR(struct rerun) reruns;	   /* one for each step, costliest first */
	VECTOR(const struct text *) files; /* the inputs that changed, or else that were rebuilt */
	VECTOR(struct rerun_cause) causes; /* costliest first */
	struct rebuild by_reason[RERUN_REASONS];
	struct rebuild bookkeeping; /* such steps are in no cause, and not in `by_reason` */
	struct text_pool texts;
};

/* Both graphs need files. Returns 0 or -ENOMEM; either way the result needs why_done(). */
int why_build(const struct graph *old, const struct graph *new, struct why *why);
void why_done(struct why *why);
