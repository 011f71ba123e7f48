/* Reads the CPU quotas that apply to a task from its cgroup's files, in cgroup v2 or v1. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum {
	QUOTA_LEVELS = 4
};

/* Where the cpu controller is mounted. The directory is empty if it is not. */
struct cpu_controller {
	char directory[PATH_MAX];
	bool is_v1;
};

struct cpu_quota {
	size_t path_bytes; /* its cgroup's path is this much of the task's */
	uint32_t millicpus;
	uint64_t throttled_ns; /* since the cgroup was made */
};

/* The quotas of one cgroup and its ancestors, nearest first. */
struct cpu_quotas {
	char path[PATH_MAX];
	struct cpu_quota levels[QUOTA_LEVELS];
	size_t count;
};

void find_cpu_controller(struct cpu_controller *ret_controller);

/* Finds the path of the task's cgroup in that controller. Returns false if the task is gone. */
bool read_cpu_cgroup(const struct cpu_controller *controller, uint32_t tid,
		     char ret_path[PATH_MAX]);

/* Fills in the levels for `quotas->path`. One that cannot be read is left out. */
void read_cpu_quotas(const struct cpu_controller *controller, struct cpu_quotas *quotas);
