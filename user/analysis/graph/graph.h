/*
 * The graph of a build: its steps, and what each one had to wait for.
 *
 * A "runner" is a process that starts jobs, such as make, ninja or a script. A step of the graph is
 * one such job with all its descendants. A runner that another runner started, such as a sub-make,
 * is not a step: its own jobs are.
 *
 * Besides the steps, the graph has nodes that take no time. They stand for the start and the end of
 * a runner, and for a script's `wait`. Through them, "all these steps come before all those" takes
 * a number of edges that is the sum of the two counts, and not their product.
 */
#pragma once

#include "analysis/build/target.h"

/* A model needs these for its graph. */
#define GRAPH_KEEP (MODEL_KEEP_ARGS | MODEL_KEEP_IMAGES | MODEL_KEEP_FILES)

#define NO_INDEX UINT32_MAX
#define UNLIMITED_SLOTS UINT32_MAX

enum node_kind {
	NODE_STEP,
	NODE_RUNNER_START,
	NODE_RUNNER_END,
	NODE_JOIN,
};

struct graph_node {
	const struct process *process;	    /* the first of the step, or the runner */
	const struct process *main_process; /* the one that names it, such as the cc in `sh -c` */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t cpu_ns;
	uint64_t queue_ns;
	uint64_t own_ns;  /* its duration, less its wait for a CPU */
	uint64_t lead_ns; /* how long its runner took to get to it, once nothing else held it up */
	uint64_t earliest_ns; /* when it could start with unlimited CPUs, from the build's start */
	uint64_t slack_ns;    /* how much longer it could take before the span grows */
	uint32_t runner;      /* the one that started it, or NO_INDEX */
	uint32_t previous_line; /* the job before it in the same recipe, plus 1; or 0 */
	uint32_t
		later_lines; /* the lines of its recipe that it holds after the one that names it */
	uint32_t first_edge; /* the edges that lead to it are consecutive */
	uint32_t edge_count;
	uint32_t deciding_edge; /* the edge that sets `earliest_ns`, or NO_INDEX */
	enum node_kind kind;
	bool is_filter; /* it passed on a runner's output, so only its CPU time is its own */
};

enum edge_kind {
	EDGE_FILE,  /* `to` read what `from` wrote */
	EDGE_ORDER, /* `to` waited for `from`, although its files were ready and a slot was free */
	EDGE_PART,  /* a job follows its runner's start, and precedes its runner's end */
};

struct graph_edge {
	uint32_t from;
	uint32_t to;
	enum edge_kind kind;
	uint32_t file;		 /* of a file edge; an index into the model's files */
	const struct text *path; /* the name under which `to` used that file */
	uint64_t early_ns;	 /* `to` can start when so much of the own time of `from` is left */
};

enum runner_kind {
	RUNNER_SCRIPT, /* it has no job slots, and waits where its author said so */
	RUNNER_MAKE,
	RUNNER_NINJA,
	RUNNER_CARGO,
	RUNNER_GO,
	RUNNER_OTHER, /* any other program that ran several jobs at once */
};

struct runner {
	const struct process *process;
	enum runner_kind kind;
	uint32_t start_node;   /* its end is the next node */
	uint32_t parent;       /* the runner that started it, or NO_INDEX */
	uint32_t pool;	       /* the runner whose job slots it uses; NO_INDEX if there is none */
	uint32_t slots;	       /* set if it is its own pool */
	uint32_t jobs;	       /* the steps and runners that it started */
	bool runs_in_parallel; /* two of those ran at once */
};

enum race_kind {
	RACE_EARLY_START, /* `second` began before `first` had made the file that it then read */
	RACE_STALE_READ,  /* `second` read the file, and `first`, beside it, then wrote it */
	RACE_TWO_WRITERS,
};

/* Two steps that used one file, and that nothing kept in order. */
struct race {
	enum race_kind kind;
	uint32_t first;
	uint32_t second;
	const struct text *path;
};

/* A list of indexes for each node. Read it through FOR_EACH_INDEX. */
struct node_lists {
	uint32_t *first; /* by node, and one more; NULL if all the lists are empty */
	uint32_t *items;
};

#define FOR_EACH_INDEX(item, lists, node)                                                          \
	for (const uint32_t *item = (lists)->first ? (lists)->items + (lists)->first[node] : NULL; \
	     item && item < (lists)->items + (lists)->first[(node) + 1]; item++)

/* A node and an index, from which node_lists_build() makes lists. */
struct node_item {
	uint32_t node;
	uint32_t item;
};

/* Makes a list for each node, without repeats. Every item must be less than `item_limit`. */
int node_lists_build(struct node_lists *lists, size_t node_count, const struct node_item *pairs,
		     size_t pair_count, size_t item_limit);
void node_lists_done(struct node_lists *lists);

static inline uint32_t list_length(const struct node_lists *lists, uint32_t node)
{
	return lists->first[node + 1] - lists->first[node];
}

struct graph {
	const struct model *model;
	const struct steps *steps;
	bool has_files;	 /* otherwise the edges come from timing alone */
	bool is_partial; /* some records of files or processes were lost */
	VECTOR(struct graph_node) nodes;
	VECTOR(struct graph_edge) edges; /* sorted by `to`; they form no cycle */
	VECTOR(struct runner) runners;	 /* each comes after its parent */
	VECTOR(struct race) races;
	VECTOR(uint32_t) path; /* the steps of the critical path, in order */
	uint32_t *sorted;      /* every node, each after all that it waits for */
	uint32_t *of_process;  /* by process index: its step, its start as a runner, or NO_INDEX */
	struct node_lists reads;  /* the file versions that each node read, each once */
	struct node_lists writes; /* the files that each step wrote, each once */
	size_t step_count;
	uint64_t work_ns;	/* the sum of the steps' own times */
	uint64_t span_ns;	/* the length of the critical path */
	uint64_t data_span_ns;	/* the span without the order edges */
	uint32_t slots;		/* of the pool that did the most work; 0 if no runner has slots */
	uint64_t slots_full_ns; /* how long they were all taken, with more jobs to come */
};

/*
 * Builds the graph of `top` and its descendants or, if that is NULL, of all that build tools ran.
 * With files, it also gives `steps` real paths, and a target for each job that names none. Returns
 * 0 or -ENOMEM; either way the graph needs graph_done().
 */
int graph_build(struct steps *steps, const struct process *top, struct graph *graph);
void graph_done(struct graph *graph);

/* Like steps_build(), but also does to the steps what graph_build() does. */
int steps_build_from_files(const struct model *model, struct steps *steps);

/* Returns the wrapped command, or else the one process without a parent, or else NULL. */
const struct process *top_process(const struct model *model);

/* Returns false if, for lack of files, full job slots hide which step waited for which. */
static inline bool graph_knows_path(const struct graph *graph)
{
	return graph->has_files || graph->slots_full_ns <= graph->span_ns / 10;
}

static inline const struct graph_edge *edges_to(const struct graph *graph,
						const struct graph_node *node)
{
	return node->edge_count ? &graph->edges.items[node->first_edge] : NULL;
}

/* Returns the path of the file that a file edge stands for, and nothing for other edges. */
static inline struct bytes edge_file(const struct graph_edge *edge)
{
	return text_bytes(edge->kind == EDGE_FILE ? edge->path : NULL);
}

/*
 * These two put at most `limit` of the steps with the most own time in `steps`, and return how
 * many. The first chooses from all steps and sorts by own time. The second keeps the order of the
 * path.
 */
size_t graph_longest_steps(const struct graph *graph, uint32_t *steps, size_t limit);
size_t graph_longest_on_path(const struct graph *graph, uint32_t *steps, size_t limit);

/*
 * Returns the step's target. With files, a step that has no other takes its program. The data is
 * NULL if there is none.
 */
struct bytes node_target(const struct graph *graph, const struct graph_node *step);

/* Returns the span if each node took the time that `own_ns` gives. `finish_ns` is scratch space. */
uint64_t graph_span_with(const struct graph *graph, const uint64_t *own_ns, uint64_t *finish_ns);

/* Returns whether programs keep the file for themselves, and work just as well without it. */
bool is_cache_file(struct bytes path);

struct edge_list {
	VECTOR(struct graph_edge) all;
};

/*
 * Lists the edges between steps, sorted by `to`, for people and for other programs. A step that
 * waits for a whole runner gets one edge, from the step that decides when that runner ends. Returns
 * 0 or -ENOMEM; either way the list needs edge_list_done().
 */
int graph_list_edges(const struct graph *graph, struct edge_list *list);
void edge_list_done(struct edge_list *list);
