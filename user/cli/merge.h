/* Reading several recordings into one result, with one model in memory at a time. */
#pragma once

#include "cli/input.h"
#include "view/sources.h"

struct merge {
	enum metric metric; /* a recording that did not measure it counts as unreadable */
	struct model_options (*model_options)(void *context);
	int (*add)(void *context, const struct model *model);
	void *context;
};

/* Returns -1 to go on, or EXIT_USAGE after a message. */
int check_many_inputs(const struct command *command, const struct input_options *options,
		      const struct operands *operands);

/* With -k, an unreadable file is skipped with a warning, unless that leaves none. */
int merge_inputs(const struct operands *operands, const struct input_options *options,
		 const struct merge *merge, struct sources *sources, struct failure *failure);
