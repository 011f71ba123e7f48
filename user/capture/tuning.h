/* The limits on a capture's sizes. The command line and the sudo helper both enforce them. */
#pragma once

#include <stdint.h>

#include "capture/capture.h"

/* Stands for a size that was not given. */
#define TUNING_DEFAULT UINT64_MAX

enum {
	LEAST_RING_BYTES = 64 << 10,
	MOST_RING_BYTES = 1 << 30,
	MOST_TASKS = 1 << 22
};

/* Returns 0, or -ERANGE with a sentence that names the option and its limits. */
int check_tuning(uint64_t interval_ns, uint64_t ring_bytes, uint64_t max_tasks,
		 struct failure *failure);

/* Replaces a size of the ring or of the task tables that is 0 with one that suits this host. */
void choose_sizes(struct capture_options *options);
