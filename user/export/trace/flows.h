/* Turns the edges of a build's graph into flows between the slices of its steps. */
#pragma once

#include "analysis/graph/graph.h"
#include "export/trace/trace.h"

/* Both have a list of ids for each process. A zeroed struct has no flows. */
struct process_flows {
	struct node_lists out;
	struct node_lists in;
};

/* Also names the steps as graph_build() does. Returns 0 or -ENOMEM. */
int process_flows_build(struct steps *steps, struct process_flows *flows);
void process_flows_done(struct process_flows *flows);

void slice_add_flows(struct slice *slice, const struct process_flows *flows,
		     const struct process *process);
