/* Writes what the model's processes did during a frame into the reel. */
#pragma once

#include "top/reel.h"

/* How many exits of each kind the frame lists. */
struct listed_exits {
	uint32_t oom_kills;
	uint32_t failures;
	uint32_t others;
};

/* The frame that is being filled. */
struct booking {
	struct reel *reel;
	struct frame frame;
	VECTOR(struct process *) due;
	VECTOR(struct process *) chain; /* scratch */
	struct listed_exits listed;
};

/* Each returns 0 or -ENOMEM. */
int booking_notice(void *context, const struct change *change);
/* Finds the idle processes whose container has been named since they were booked. */
int booking_review(struct booking *booking);
/* Appends the frame, whose times the caller has set, and begins an empty one. */
int booking_close(struct booking *booking);

void booking_done(struct booking *booking);
