/* The viewer is the main loop of `top`. It reads a capture or a recording, and shows the frames. */
#pragma once

#include "cli/input.h"
#include "cli/live.h"
#include "top/rows.h"

struct viewer_options {
	const char *path; /* NULL for a live capture */
	struct input_options input;
	struct capture_options capture;
	uint64_t interval_ns; /* of a replay's frames; 0 for the recording's */
	uint64_t history_ns;
	uint64_t history_bytes;
	uint64_t iterations; /* UINT64_MAX for no limit; likewise `row_limit` */
	uint64_t row_limit;
	enum view view;
	enum sort sort;
	const char *filter;
	bool is_batch;
};

/* Returns 0 or a negative errno. Either way it restores the terminal. */
int viewer_run(const struct viewer_options *options, struct failure *failure);
