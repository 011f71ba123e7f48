/* Finds the host's cgroup hierarchies, and the cgroup that a path from the command line names. */
#pragma once

#include <stdbool.h>

#include "base/failure.h"
#include "shared/wire.h"

/*
 * Fills `ranks`, by hierarchy number. A process is listed under its cgroup in the v1 hierarchy of
 * the highest rank. Returns false if the host has no v1 hierarchy.
 */
bool rank_hierarchies(uint8_t *ranks, size_t count);

/* Returns "v2", "v1", "hybrid", or NULL if no hierarchy is mounted. */
const char *cgroup_mode(void);

/* Calls `visit` with one mount of each hierarchy, v2 first, until it returns other than 0. */
int visit_cgroup_mounts(int (*visit)(void *context, char *directory), void *context);

/* Opens the v1 hierarchy that has this controller or, for NULL, the v2 one. Returns -1 if none
 * does. */
int open_cgroup_root(const char *controller);

/* Returns false in a container that does not have the host's cgroups mounted. */
bool sees_all_cgroups(void);

/* Takes a directory under a cgroup mount, or a path as /proc/PID/cgroup prints it. */
int resolve_cgroup(const char *path, struct wire_cgroup_key *ret_key, struct failure *failure);
