/*
 * The frame builder turns events into the frame history. It applies them to a model of its own, and
 * ends a frame at each sweep, which is when the capture reads every living process.
 */
#pragma once

#include "top/open_frame.h"

struct frame_builder_options {
	uint64_t interval_ns; /* the length of a frame; 0 for the capture's interval */
	struct instant since; /* frames that end by then are not kept */
	struct instant until; /* the sink returns -ECANCELED once a frame reaches it */
	/* If set, this runs after each frame that is kept. The sink passes on its error. */
	int (*on_frame)(void *context);
	void *context;
	struct selection selection;
};

/* Callers use only `history`. */
struct frame_builder {
	struct frame_builder_options options;
	struct frame_history history;
	struct open_frame open;
	struct loss loss; /* as of the last frame */
	uint64_t capture_start_ns;
	uint64_t from_ns;   /* when the open frame began */
	uint64_t unix_ns;   /* the same time on the wall clock */
	uint64_t offset_ns; /* the same time, counted from the first frame's start */
	uint64_t latest_ns; /* the time of the latest event */
	uint64_t changes;   /* since the model was last pruned */
	bool has_begun;
	bool is_first; /* the open frame is the first of a capture */
};

/* Returns 0 or -ENOMEM. After success the builder must not be moved. */
int frame_builder_init(struct frame_builder *builder, const struct frame_builder_options *options);
void frame_builder_done(struct frame_builder *builder);

struct event_sink frame_builder_sink(struct frame_builder *builder);

/* Call this after the last event. It makes a frame of whatever followed the last sweep. */
int frame_builder_finish(struct frame_builder *builder);
