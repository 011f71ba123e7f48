/* Finds the steps of one build in an earlier one, and compares their commands. */
#pragma once

#include "analysis/graph/graph.h"

/*
 * Returns, for each node of `new`, the same step of `old` or NO_INDEX. The caller frees the array.
 * Returns NULL if memory ran out.
 */
uint32_t *match_steps(const struct graph *old, const struct graph *new);

/* Returns whether the steps ran the same command, apart from the names of temporary files. */
bool has_same_command(const struct graph_node *a, const struct graph_node *b);

/* Appends the words that the new command lost and gained, as in "-O2 -> -O3". */
void describe_command_change(struct buffer *out, const struct graph_node *old,
			     const struct graph_node *new);
