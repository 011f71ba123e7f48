/*
 * A keyframe describes a live model as events, so that a recording can begin in the middle of a
 * capture.
 */
#pragma once

#include "model/model.h"

/*
 * Sends EVENT_KEYFRAME, the model's state and EVENT_KEYFRAME_END. Returns 0, -ENOMEM or the sink's
 * error.
 */
int send_keyframe(const struct model *model, uint64_t time_ns, struct event_sink sink);
