/* Declares the stages of graph_build(), in the order in which they run. Each returns 0 or -ENOMEM.
 */
#pragma once

#include "analysis/graph/graph.h"

/* divide.c. Fills the nodes, the runners and `of_process`. */
int graph_divide(struct graph *graph, const struct process *top);

/* runners.c. Says what kind of runner each one is, and whose job slots it uses. */
int graph_classify_runners(struct graph *graph);

/* accesses.c. Fills `reads` and `writes`, and adds the file edges and the races. */
int graph_add_file_edges(struct graph *graph);

/* names.c. Takes targets from the files. */
int graph_name_steps(const struct graph *graph, struct steps *steps);

/* order.c. Adds the other edges, and says how long the job slots were full. */
int graph_add_order_edges(struct graph *graph);

/* paths.c. Sorts the edges and the nodes, and finds the critical path and each step's slack. */
int graph_find_paths(struct graph *graph);

/* Returns the node that a process belonged to at that time, or NO_INDEX. */
uint32_t graph_node_at(const struct graph *graph, const struct process *process, uint64_t time_ns);

/* Returns the number of job slots that a runner of this kind has unless it is told otherwise. */
uint32_t default_slots(const struct graph *graph, enum runner_kind kind);

static inline bool nodes_overlap(const struct graph_node *a, const struct graph_node *b)
{
	return a->start_ns < b->end_ns && b->start_ns < a->end_ns;
}

/*
 * Fills `previous`, by process index, with the index of the process that ran the line before in the
 * same recipe. It must be zeroed, and stays 0 for all others. Returns 0 or -ENOMEM.
 */
int find_previous_lines(const struct model *model, uint32_t *previous);
