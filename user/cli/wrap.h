/* Running a command under a capture, for `run` and `events`. */
#pragma once

#include "launch/job.h"
#include "launch/session.h"

struct wrap {
	/* Set by the caller, who has called job_prepare(). */
	struct job *job;
	char *const *argv;
	struct event_sink sink;
	bool waits_for_orphans;
	bool keeps_stdout;
	uint64_t duration_ns; /* after which the capture ends and the command runs on; or 0 */
	int (*on_running)(void *context, struct failure *failure); /* optional; gets the sink's */
	void (*on_failure)(void *context, int error, struct failure *failure);
	/* The rest is wrap_run()'s. */
	struct session *session;
	bool has_started;
	bool is_tree_empty;
	bool saw_exit;
};

/*
 * Returns 0, or the error that ended the capture, after passing it to `on_failure`. If the command
 * had started (`has_started`), it has been waited for all the same.
 */
int wrap_run(struct wrap *wrap, const struct capture_options *options, struct failure *failure);
