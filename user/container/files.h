/* Looks containers up in their runtimes' files. It blocks on the disk. */
#pragma once

#include <stdint.h>

#include "container/cgroup_owner.h"

/* The names are empty until they are found. */
struct container_lookup {
	char id[CONTAINER_ID_BYTES + 1];
	uint32_t uid; /* whose home may hold its files; 0 unless it is rootless */
	char name[256];
	char pod[256];
	char pod_namespace[64];
};

/* False unless the path lies in a container that has an id, as opposed to only a name. */
bool container_lookup_for(struct bytes cgroup_path, struct container_lookup *ret_lookup);

/* Where the host's files are: $PTALLY_HOST_ROOT, or "". */
const char *host_root(void);

/* Sorts the lookups by id, and fills in those that it can. */
void look_up_containers(const char *root, struct container_lookup *lookups, size_t count);
