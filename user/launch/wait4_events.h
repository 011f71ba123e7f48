/* Makes a recording of a command that ran without a capture, for `ptally run --best-effort`. */
#pragma once

#include "event/event.h"
#include "launch/job.h"

/*
 * Sends the events of a capture with CAPTURE_WAIT4_ONLY. It has one process, the job, which must
 * have ended. That is charged all that wait4() reported. Returns the sink's result.
 */
int send_wait4_events(struct event_sink sink, const struct job *job, char *const *argv,
		      bool has_args);
