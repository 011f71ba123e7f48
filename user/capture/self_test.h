/* A small workload whose cost is known, for checking a capture against. */
#pragma once

#include "capture/capture.h"

struct self_test {
	uint32_t processes;
	uint64_t cpu_ns; /* as wait4() gave it, which lacks the last moments of each process */
};

/* Runs it under a capture that has started, and finishes that. Returns 0 or a negative errno. */
int self_test_run(struct capture *capture, struct self_test *ret_result, struct failure *failure);
