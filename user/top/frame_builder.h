/*
 * The frame builder turns events into the frame history. It applies them to a model of its own, and
 * ends a frame at each sweep, which is when the capture reads every living process.
 */
#pragma once

#include "top/frame_history.h"

struct frame_builder_options {
	uint64_t interval_ns; /* the length of a frame; 0 for the capture's interval */
	struct instant since; /* frames that end by then are not kept */
	struct instant until; /* the sink returns -ECANCELED once a frame reaches it */
	/* If set, this runs after each frame that is kept. The sink passes on its error. */
	int (*on_frame)(void *context);
	void *context;
};

struct frame_builder;

/* Returns NULL if memory ran out. */
struct frame_builder *frame_builder_new(const struct frame_builder_options *options);
void frame_builder_free(struct frame_builder *builder);

struct event_sink frame_builder_sink(struct frame_builder *builder);
struct frame_history *frame_builder_history(struct frame_builder *builder);

/* Call this after the last event. It makes a frame of whatever followed the last sweep. */
int frame_builder_finish(struct frame_builder *builder);
