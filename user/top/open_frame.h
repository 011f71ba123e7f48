/*
 * The open frame collects what the model's processes do during one frame. Closing it writes that
 * into the frame history as one sample for each node that changed.
 */
#pragma once

#include "top/frame_history.h"

/* These count the exits of each kind that the frame lists. */
struct listed_counts {
	uint32_t oom_kills;
	uint32_t failures;
	uint32_t others;
};

struct open_frame {
	struct frame_history *history;
	struct frame frame;
	VECTOR(struct process *) changed;
	VECTOR(struct process *) chain; /* scratch for assign_nodes() */
	struct listed_counts listed;
};

/* This is the model's observer. It and the next two functions return 0 or -ENOMEM. */
int open_frame_observe(void *context, const struct change *change);
/* Marks as changed the idle processes whose container got a name after their last sample. */
int open_frame_update_names(struct open_frame *open);
/* Appends the frame, whose times the caller has set, to the history, and begins an empty one. */
int open_frame_close(struct open_frame *open);

void open_frame_done(struct open_frame *open);
