/*
 * A session is the capture of a wrapped command. If ptally has privileges, the capture runs in this
 * process. Otherwise it runs in a helper that sudo starts, and the same events arrive over a
 * socket.
 */
#pragma once

#include "capture/capture.h"

struct session;

/*
 * Each function behaves like the capture_ function of the same name in capture.h. session_open()
 * may ask for a password on the terminal.
 */
int session_open(const struct capture_options *options, struct session **ret_session,
		 struct failure *failure);
void session_free(struct session *session);
DEFINE_CLEANUP(session)

int session_start(struct session *session, struct event_sink sink, struct failure *failure);
int session_add_command(struct session *session, uint32_t pid, struct failure *failure);
int session_fd(const struct session *session);
int session_pump(struct session *session, struct failure *failure);
int session_sweep(struct session *session, struct failure *failure);
int session_finish(struct session *session, struct failure *failure);
