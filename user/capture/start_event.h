/* Sends the event that opens a capture, which describes the host, the clock and the options. */
#pragma once

#include "capture/capture.h"

/* The capture began at `start_ns`, which was `age_ns` ago. Returns the sink's result. */
int send_start_event(struct event_sink sink, const struct capture_options *options,
		     uint64_t start_ns, uint64_t age_ns, uint32_t supported_counters);
