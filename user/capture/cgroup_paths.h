/* The host's cgroup hierarchies, and the cgroup that a user's path names. */
#pragma once

#include <stdbool.h>

#include "base/failure.h"
#include "shared/wire.h"

/* Ranks v1 hierarchies by number: higher says more about a process. False if there are none. */
bool rank_hierarchies(uint8_t *ranks, size_t count);

/* "v2", "v1", "hybrid", or NULL if no hierarchy is mounted. */
const char *cgroup_mode(void);

/* Takes a directory under a cgroup mount, or a path as /proc/PID/cgroup prints it. */
int resolve_cgroup(const char *path, struct wire_cgroup_key *ret_key, struct failure *failure);
