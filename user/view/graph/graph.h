/* This is the output of `ptally graph`. */
#pragma once

#include "analysis/graph/graph.h"
#include "encode/json.h"
#include "encode/output.h"

/* Each returns 0 or -ENOMEM. The table and the CSV have the `top` steps with the least slack. */
int render_graph_table(const struct output *output, const struct graph *graph, size_t top,
		       bool has_minor_steps);
int render_graph_csv(const struct output *output, const struct graph *graph, size_t top);
int render_graph_json(FILE *file, const struct graph *graph);
int render_graph_dot(FILE *file, const struct graph *graph);

/* Prints a blank line and a heading, which says so if only some of the rows are shown. */
void print_list_heading(const struct output *output, const char *heading, size_t shown,
			size_t count);

/* Like describe_step(), but also says how many later lines of its recipe the step holds. */
void describe_node(struct buffer *out, const struct graph *graph, const struct graph_node *step,
		   size_t limit_bytes);

/* Writes the members "id", "name" and "target". */
void json_step_name(struct json *json, const struct graph *graph, const struct graph_node *step);

/*
 * Appends how long the critical path is or, if that is not known, why not. The text needs no
 * escaping.
 */
void describe_span(struct buffer *out, const struct graph *graph);

/* This follows describe_span() if the path is not known. */
#define FILES_ADVICE "--files finds it, from what each step reads and writes"
