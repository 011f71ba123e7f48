/* The cgroups that a capture has named, and the unit, container and pod that each belongs to. */
#pragma once

#include "base/text.h"
#include "container/cgroup_workload.h"
#include "event/event.h"

struct model;

/* The kinds of place in which a process can run. */
enum place_kind {
	PLACE_CONTAINER,
	PLACE_POD,
	PLACE_NAMESPACE,
	PLACE_UNIT,
	PLACE_COUNT
};

extern const char *const place_names[PLACE_COUNT];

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
	/* These names tell places apart: NAMESPACE/POD/CONTAINER, NAMESPACE/POD, and so on. */
	struct text *places[PLACE_COUNT];
	bool is_unselected; /* see selection.h */
	bool has_chosen_id; /* see add_chosen_container_id() */
	/* For a pod's cgroup that is in no container, this holds just the pod's names. */
	struct container *in_container;
	struct lost_totals lost_seen; /* as of the latest EVENT_LOST_TOTALS */
	struct lost_totals lost;      /* within the window */
	/* Only cgroup.c uses the rest. */
	struct cgroup *next_in_container;
	struct cgroup **link_in_container;
	uint64_t named_ns;
	bool is_in_use;
};

/* One run of a container. Its exit is final once the container has no living process. */
struct container_run {
	uint64_t start_ns;
	struct process_id main; /* the process whose status is the container's */
	struct text *program;	/* what that process ran last */
	struct exit_info exit_info;
	bool is_runtime_exit; /* that process was still the runtime */
};

/* Its names come from EVENT_CONTAINER, which may arrive before its cgroups do. */
struct container {
	struct text *id;
	struct text *name;
	struct text *pod;
	struct text *pod_namespace;
	struct cgroup *cgroups;
	uint64_t named_ns;
	uint32_t renames;
	uint32_t living;	       /* its processes */
	struct container_run run;      /* the latest */
	struct cgroup_figures figures; /* the latest levels, and the counters whatever the window */
};

static inline struct container_event container_names_of(const struct container *container)
{
	return (struct container_event){ text_bytes(container->id), text_bytes(container->name),
					 text_bytes(container->pod),
					 text_bytes(container->pod_namespace) };
}

struct cgroup_table {
	struct hash_set by_serial;  /* of struct cgroup */
	struct hash_set containers; /* of struct container */
};

/* Returns the narrowest place that the cgroup is in: its container, pod or unit, or else NULL. */
static inline struct text *cgroup_place(const struct cgroup *cgroup)
{
	return cgroup->places[PLACE_CONTAINER]	 ?:
		       cgroup->places[PLACE_POD] ?:
						   cgroup->places[PLACE_UNIT];
}

/* These two return NULL if the model has no such one. */
struct cgroup *model_find_cgroup(const struct model *model, uint64_t serial);
struct container *model_find_container(const struct model *model, struct bytes id);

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

/* No file of the kubelet names a pod's sandbox, so it is known by the program that it runs. */
bool is_nameless_sandbox(const struct cgroup *cgroup, struct bytes program);

/* A sandbox is killed whenever its pod ends, so its starts and exits are of no interest. */
static inline bool cgroup_is_sandbox(const struct cgroup *cgroup)
{
	return cgroup->pod && bytes_is(text_bytes(cgroup->container), SANDBOX_NAME);
}
