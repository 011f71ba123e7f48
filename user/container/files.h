/* Finds containers' names in the files of their runtimes. This can block on the disk. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "container/cgroup_workload.h"

/* Each is empty until it is found. */
struct container_names {
	char name[256];
	char pod[256];
	char pod_namespace[64];
};

struct container_lookup {
	/* For a cgroup of a pod that is in none of its containers, this is the pod's UID. */
	char id[CONTAINER_ID_BYTES + 1];
	char outer_id[CONTAINER_ID_BYTES + 1];
	char pod_uid[POD_UID_BYTES + 1];
	uint32_t uid; /* This is the user who runs a rootless container, and otherwise 0. */
	struct container_names names;
	/* If the container can be renamed, this file gave its name, and was last changed then. */
	char source[256];
	struct timespec source_changed;
};

/*
 * Prepares a lookup for the container or pod that the cgroup is in. Returns false if there is none,
 * or if the path gives its name and not an id.
 */
bool container_lookup_for(struct bytes cgroup_path, struct container_lookup *ret_lookup);

/* Returns whether all that the lookup can find has been found. */
bool container_lookup_is_done(const struct container_lookup *lookup);

/*
 * Returns the id of the task that containerd runs in this cgroup, if a user chose that id, as with
 * `ctr run IMAGE web`. It is a part of the path, or empty. This reads only /run, which is in
 * memory.
 */
struct bytes find_chosen_container_id(const char *root, struct bytes cgroup_path);

/* Returns the directory under which the host's files are: $PTALLY_HOST_ROOT, or "". */
const char *host_root(void);

/*
 * Sorts the lookups by id, and fills in those that it can. One that is done already is repeated if
 * its source has changed.
 */
void look_up_containers(const char *root, struct container_lookup *lookups, size_t count);
