/* Finds containers' names in the files of their runtimes. This can block on the disk. */
#pragma once

#include <stdint.h>

#include "container/cgroup_workload.h"

/* The names are empty until they are found. */
struct container_lookup {
	char id[CONTAINER_ID_BYTES + 1];
	uint32_t uid; /* This is the user who runs a rootless container, and otherwise 0. */
	char name[256];
	char pod[256];
	char pod_namespace[64];
};

/*
 * Prepares a lookup for the container that the cgroup is in. Returns false if there is none, or if
 * the path gives its name and not an id.
 */
bool container_lookup_for(struct bytes cgroup_path, struct container_lookup *ret_lookup);

/* Returns the directory under which the host's files are: $PTALLY_HOST_ROOT, or "". */
const char *host_root(void);

/* Sorts the lookups by id, and fills in those that it can. */
void look_up_containers(const char *root, struct container_lookup *lookups, size_t count);
