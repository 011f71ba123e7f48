/*
 * Finds the workload that a cgroup belongs to (its systemd unit, container and pod) from the
 * cgroup's path alone. The path may hold any bytes.
 */
#pragma once

#include "base/bytes.h"

/* The container that holds a pod's namespaces has this name, as it has in cAdvisor. */
#define SANDBOX_NAME "POD"

enum {
	CONTAINER_ID_BYTES = 64,
	SHORT_ID_BYTES = 12, /* as Docker prints one */
	CGROUP_NAME_BYTES = 255,
	POD_UID_BYTES = 36,
};

/* Each string is empty where it does not apply. */
struct cgroup_workload {
	/* This is the outermost unit, unless that is just a container's own scope. */
	char unit[CGROUP_NAME_BYTES + 1];
	char container_id[CGROUP_NAME_BYTES + 1]; /* This is the innermost container. */
	char outer_id[CONTAINER_ID_BYTES + 1];	  /* This is the outermost, if containers nest. */
	char pod_uid[POD_UID_BYTES + 1];
	bool id_is_name;	/* Those of LXC, nspawn, ctr and BuildKit have no other name. */
	bool is_build_step;	/* BuildKit made it, and its id is random. */
	size_t container_bytes; /* This much of the path names the container's topmost cgroup. */
};

void parse_cgroup_workload(struct bytes path, struct cgroup_workload *ret_workload);

/*
 * containerd lets a user choose any id, so such a container cannot be recognised by its path. This
 * adds one whose id was found in another way. It does nothing if the path lacks that id.
 */
void add_chosen_container_id(struct bytes path, struct bytes id, struct cgroup_workload *workload);

/* Returns ID for a component "ID", "PREFIX-ID.scope" or "SLICE:PREFIX:ID". */
struct bytes id_in_cgroup_name(struct bytes name);

/* Returns whether it is 64 hexadecimal digits in lower case, and so safe in a file's name. */
bool is_container_id(struct bytes text);
