/* Turns events into the lines of `events`, in memory that follows the living. */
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
	/* Set by the caller. */
	const struct event_filter *filter;
	struct output output;
	bool is_json;
	uint64_t duration_ns;	   /* of a recording, from the window's start; or 0 */
	const struct scope *scope; /* A live capture's scope, or NULL for another source. */
	/* The stream's own. */
	bool is_over; /* Every process in the scope has ended. */
	struct instant since;
	struct instant until;
	struct model *model;
	size_t kept_processes;
	bool has_heading;
	bool has_new_loss;
};

/* Returns 0 or -ENOMEM. The sink's errors are those of writing, such as -EPIPE. */
int event_stream_open(struct event_stream *stream, struct instant since, struct instant until);
struct event_sink event_stream_sink(struct event_stream *stream);
void event_stream_done(struct event_stream *stream);
