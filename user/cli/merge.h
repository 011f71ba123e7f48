/* Reads several recordings into one result, with only one model in memory at a time. */
#pragma once

#include "cli/input.h"
#include "view/sources.h"

struct merge {
	enum metric metric; /* A recording that did not measure this counts as unreadable. */
	/* Returns the options for the model of the next recording. */
	struct model_options (*model_options)(void *context);
	/* Adds a finished model to the result. The model is freed afterwards. */
	int (*add)(void *context, const struct model *model);
	void *context;
};

/* Checks the command line, and returns 0, or EXIT_USAGE after printing an error. */
int check_many_inputs(const struct command *command, const struct input_options *options,
		      const struct operands *operands);

/*
 * Adds each operand to the result, and notes in `sources` what was read. With -k, an unreadable
 * file is skipped with a warning, but at least one must be readable.
 */
int merge_inputs(const struct operands *operands, const struct input_options *options,
		 const struct merge *merge, struct sources *sources, struct failure *failure);
