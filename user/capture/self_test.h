/* Runs a small workload of known cost, for `ptally doctor` to check a capture against. */
#pragma once

#include "capture/capture.h"

struct self_test {
	uint32_t processes;
	uint64_t cpu_ns; /* from wait4(), which misses the last moments of each process */
};

/*
 * Runs the workload under a capture that has started, and finishes the capture. Returns 0 or a
 * negative errno.
 */
int self_test_run(struct capture *capture, struct self_test *ret_result, struct failure *failure);
