/* Reads the recording of a build, together with its graph. */
#pragma once

#include "analysis/graph/graph.h"
#include "cli/input.h"

struct build_input {
	struct model *model;
	struct steps steps;
	struct graph graph;
};

/*
 * Loads the input with what `wanted` asks for, and all that a graph needs. The result must be
 * zeroed beforehand, and needs build_input_done() even after a failure.
 */
int build_input_load(const char *path, const struct input_options *options,
		     struct model_options wanted, struct build_input *build,
		     struct failure *failure);
void build_input_done(struct build_input *build);

/* Fails, and names the remedy, if the build was recorded without --files. */
int require_files(const char *path, const struct build_input *build, struct failure *failure);
