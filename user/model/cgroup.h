/* The cgroups that a capture has named, and the unit, container and pod that each belongs to. */
#pragma once

#include "base/text.h"
#include "event/event.h"

struct model;

/* Texts that are unknown or do not apply are NULL. */
struct cgroup {
	uint64_t serial;
	uint32_t hierarchy;
	uint32_t revision; /* grows when a text changes: names can come after the first charges */
	struct text *path;
	struct text *unit;
	struct text *container_id;
	struct text *container; /* its name */
	struct text *pod;	/* its name, or its UID while that is unknown */
	struct text *pod_namespace;
	struct lost_totals lost_seen; /* as of the latest EVENT_LOST_TOTALS */
	struct lost_totals lost;      /* within the window */
	/* Only cgroup.c uses the rest. */
	struct container *in_container;
	struct cgroup *next_in_container;
	struct cgroup **link_in_container;
	uint64_t named_ns;
	bool is_in_use;
};

/*
 * The names from EVENT_CONTAINER. They are kept because the container's cgroups may appear later.
 */
struct container {
	struct text *id;
	struct text *name;
	struct text *pod;
	struct text *pod_namespace;
	struct cgroup *cgroups;
	uint64_t named_ns;
	uint32_t renames;
};

struct cgroup_table {
	struct hash_set by_serial;  /* of struct cgroup */
	struct hash_set containers; /* of struct container */
};

/* Returns the container's name, or else its id. Returns NULL outside a container. */
static inline struct text *cgroup_container_label(const struct cgroup *cgroup)
{
	return cgroup->container ?: cgroup->container_id;
}

/*
 * Returns whether the kernel has reported lost totals for the cgroup. Such a cgroup must be kept:
 * the kernel repeats its totals, and they would count again without `lost_seen`.
 */
bool cgroup_has_lost_totals(const struct cgroup *cgroup);

/*
 * Frees the cgroups and containers that were last named before that time and that nothing in the
 * model refers to. A long capture calls this after model_prune(). Choose a time at least a second
 * ago, because a cgroup's name arrives before its first process. Across this call keep a cgroup's
 * serial or texts, not its address. Returns 0 or -ENOMEM.
 */
int model_prune_cgroups(struct model *model, uint64_t before_ns);
