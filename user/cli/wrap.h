/* Runs a command under a capture, for `ptally run` and `ptally events`. */
#pragma once

#include "launch/job.h"
#include "launch/session.h"

struct wrap {
	/* The caller sets these fields, and calls job_prepare() on the job. */
	struct job *job;
	char *const *argv;
	struct event_sink sink;
	bool waits_for_orphans;
	bool is_best_effort;  /* The command runs even if the capture cannot start. */
	bool keeps_stdout;    /* ptally itself writes to standard output while the command runs. */
	uint64_t duration_ns; /* Unless it is 0, the capture ends after this long. */
	/* Both get the sink's context. `on_running` is called after the exec, and may be NULL. */
	int (*on_running)(void *context, struct failure *failure);
	void (*on_failure)(void *context, int error, struct failure *failure);
	/* wrap_run() maintains these fields. */
	struct session *session;
	struct redactor *redactor;
	bool has_started;
	bool is_uncaptured; /* With `is_best_effort`, the sink gets only what wait4() reports. */
	bool is_tree_empty; /* The latest sweep found no living thread. */
	bool saw_exit;	    /* A process has exited since we last asked for a sweep. */
};

/*
 * Starts the command, captures it, and returns 0 or the error that ended the capture, after passing
 * that error to `on_failure`. A command that has started is always waited for, even if the capture
 * failed or reached its time limit.
 */
int wrap_run(struct wrap *wrap, const struct capture_options *options, struct failure *failure);
