/*
 * Finds the workload that a cgroup belongs to (its systemd unit, container and pod) from the
 * cgroup's path alone. The path may hold any bytes.
 */
#pragma once

#include "base/bytes.h"

enum {
	CONTAINER_ID_BYTES = 64,
	CGROUP_NAME_BYTES = 255,
	POD_UID_BYTES = 36,
};

/* Each string is empty where it does not apply. */
struct cgroup_workload {
	/* This is the outermost unit, as `ps -o unit` gives it. */
	char unit[CGROUP_NAME_BYTES + 1];
	char container_id[CGROUP_NAME_BYTES + 1]; /* This is the innermost container. */
	char pod_uid[POD_UID_BYTES + 1];
	bool id_is_name;	/* LXC and nspawn containers have a name and no id. */
	size_t container_bytes; /* This much of the path names the container's topmost cgroup. */
};

void parse_cgroup_workload(struct bytes path, struct cgroup_workload *ret_workload);

/* Returns whether it is 64 hexadecimal digits in lower case, and so safe in a file's name. */
bool is_container_id(struct bytes text);
