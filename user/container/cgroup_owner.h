/* What a cgroup's path says about whom it belongs to. Any bytes are safe. */
#pragma once

#include "base/bytes.h"

enum {
	CONTAINER_ID_BYTES = 64,
	CGROUP_NAME_BYTES = 255,
	POD_UID_BYTES = 36,
};

/* Each string is empty where it does not apply. */
struct cgroup_owner {
	char unit[CGROUP_NAME_BYTES + 1];	  /* the outermost, as `ps -o unit` gives it */
	char container_id[CGROUP_NAME_BYTES + 1]; /* the innermost */
	char pod_uid[POD_UID_BYTES + 1];
	bool id_is_name;	/* LXC and nspawn know a container only by its name */
	size_t container_bytes; /* this much of the path is the container's topmost cgroup */
};

void parse_cgroup_owner(struct bytes path, struct cgroup_owner *ret_workload);

/* Whether it is 64 hexadecimal digits in lower case, and so safe in a file's name. */
bool is_container_id(struct bytes text);
