/*
 * Lays a recording out as a trace, which chrome.c and perfetto.c then encode. A trace is made of
 * tracks, the rows of a trace viewer. A track holds either slices, which are named intervals, or
 * the values of a counter.
 */
#pragma once

#include "analysis/history.h"

#define TRACE_KEEP (HISTORY_KEEP | MODEL_KEEP_ARGS | MODEL_KEEP_FILES)

enum track_kind {
	TRACK_GROUP,
	TRACK_PROCESS, /* a group that holds one process's tracks */
	TRACK_SLICES,
	TRACK_COUNTER
};

struct track {
	enum track_kind kind;
	uint64_t id;	/* from 1, in order of declaration, which is the order to show them in */
	uint64_t group; /* the id of the track that contains this one, or 0 */
	struct bytes name;
	struct bytes units;
	const struct process *process;
};

struct slice_arg {
	const char *key;
	struct bytes text; /* if its data is NULL, the value is `number` */
	uint64_t number;
};

/* A flow is an arrow from one slice to a later one. Both slices list its id, which is not 0. */
struct flows {
	const uint32_t *ids;
	size_t count;
};

struct slice {
	uint64_t start_ns;
	uint64_t end_ns;
	const char *category;
	struct bytes name;
	const struct slice_arg *args;
	size_t arg_count;
	struct flows flows_out;
	struct flows flows_in;
};

/*
 * A format implements these callbacks. All text is arbitrary bytes. A track is declared before its
 * first use. Its slices come in order of time, they nest, and each one is ended. The callbacks
 * return nothing, so a writer has to remember its own failures.
 */
struct trace_writer {
	void (*declare_track)(void *context, const struct track *track);
	void (*begin_slice)(void *context, const struct track *track, const struct slice *slice);
	void (*end_slice)(void *context, const struct track *track,
			  uint64_t time_ns); /* optional */
	void (*counter_value)(void *context, const struct track *track, uint64_t time_ns,
			      long double value);
	void *context;
};

/* Returns 0 or -ENOMEM. */
int trace_write(const struct model *model, const struct trace_writer *writer);
