/* Events in, frames out: watches a live model, and ends a frame of the reel at each sweep. */
#pragma once

#include "top/reel.h"

struct framer_options {
	uint64_t interval_ns; /* joins sweeps into frames of this length; 0 for the capture's */
	struct instant since; /* frames that end by then are not kept */
	struct instant until; /* after the frame that reaches it, the sink gives -ECANCELED */
	/* Optional, after each frame that is kept. A negative errno comes back from the sink. */
	int (*on_frame)(void *context);
	void *context;
};

struct framer;

/* NULL if memory ran out. */
struct framer *framer_new(const struct framer_options *options);
void framer_free(struct framer *framer);
DEFINE_CLEANUP(framer)

struct event_sink framer_sink(struct framer *framer);
struct reel *framer_reel(struct framer *framer);

/* After the last event: makes a frame of whatever followed the last sweep. */
int framer_finish(struct framer *framer);
