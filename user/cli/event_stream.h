/*
 * Turns events into the lines that `ptally events` prints. Processes that have exited are pruned as
 * it goes, so its memory depends only on how many are alive.
 */
#pragma once

#include "cli/live.h"
#include "encode/output.h"
#include "model/model.h"

struct event_filter {
	struct text_list programs;
	struct text_list users;
	bool only_failed;
	uint64_t min_cpu_ns;
	uint64_t min_duration_ns;
};

struct event_stream {
	/* The caller sets these fields. */
	const struct event_filter *filter;
	struct output output;
	bool is_json;
	bool is_recorded;     /* The events come from a recording or a store. */
	uint64_t duration_ns; /* How much of a recording to show after --since, or 0 for all. */
	const struct scope *scope; /* A live capture's scope, or NULL for another source. */
	/* The stream maintains these fields. */
	bool is_over; /* Every process in the scope has ended. */
	struct instant since;
	struct instant until;
	struct model *model;
	size_t kept_processes; /* How many were left after the latest pruning. */
	struct label date;     /* That of the latest line. */
	bool has_heading;
	bool has_new_loss; /* Loss has been reported, and its line is not printed yet. */
};

/* Returns 0 or -ENOMEM. Afterwards the sink fails with the error of a write, such as -EPIPE. */
int event_stream_open(struct event_stream *stream, const struct input_options *input);
struct event_sink event_stream_sink(struct event_stream *stream);

/* Prints the exits that still wait for their final counters, as at the end of a cut recording. */
int event_stream_finish(struct event_stream *stream);
void event_stream_done(struct event_stream *stream);
