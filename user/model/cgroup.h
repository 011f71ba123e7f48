/* The cgroups that a capture has named, and whom they belong to. */
#pragma once

#include "base/text.h"
#include "event/event.h"

/* Texts that are unknown or do not apply are NULL. */
struct cgroup {
	uint64_t serial;
	uint32_t hierarchy;
	struct text *path;
	struct text *unit;
	struct text *container_id;
	struct text *container;
	struct text *pod;
	struct text *pod_namespace;
	struct spill_totals spill_seen; /* as of the latest EVENT_SPILL */
	struct spill_totals spill;	/* within the window */
};

struct cgroup_table {
	struct hash_set by_serial; /* of struct cgroup */
};

/* Makes an entry, as yet unnamed, for a new serial number. NULL if memory ran out. */
struct cgroup *cgroup_table_get(struct cgroup_table *table, struct text_pool *texts,
				uint64_t serial);

/* Takes EVENT_CGROUP and EVENT_CONTAINER. Returns 0 or -ENOMEM. */
int cgroup_table_apply(struct cgroup_table *table, struct text_pool *texts,
		       const struct event *event);

/* Leaves the texts to their pool. */
void cgroup_table_done(struct cgroup_table *table);
