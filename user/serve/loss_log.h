/*
 * This reports in the daemon's log what the capture has lost: at once, and then at a limited rate.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "model/model.h"

#define LOSS_LOG_PERIOD_NS (60 * NS_PER_S)

/* Start with this zeroed. Each reason has its own limit, so that a flood of one hides no other. */
struct loss_log {
	uint64_t reported[DROP_REASON_COUNT];
	uint64_t quiet_until_ns[DROP_REASON_COUNT];
};

/*
 * Appends a line for each drop reason whose count has grown, unless it had a line less than a
 * period ago. A time of UINT64_MAX reports everything that is left.
 */
void loss_log_collect(struct loss_log *log, const struct model *model, uint64_t now_ns,
		      struct buffer *lines);
