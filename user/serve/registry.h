/*
 * The registry holds the values that `serve` exports. It observes a live model and adds each change
 * to a group. It does no I/O, and forgets dead processes, so its memory does not grow over time.
 */
#pragma once

#include "model/model.h"
#include "serve/groups.h"
#include "serve/series_table.h"

struct registry_options {
	uint64_t max_groups;
	uint64_t linger_ns; /* how long a finished group stays */
	uint32_t keep;	    /* enum model_keep flags for other users of the model */
};

/* Callers apply events to `model`, and only read the rest. */
struct registry {
	struct model *model;
	struct group_table table;
	struct series_table contention;
	struct series_table container_runs;
	uint64_t lingers_from_ns;   /* what ended before this is no longer shown */
	uint64_t nameless_until_ns; /* scrapes leave out the nameless containers that are newer */
	uint64_t linger_ns;
	uint64_t counted_ns;	  /* when the living processes were last counted */
	uint64_t untracked;	  /* how many tasks found the kernel's table full */
	uint64_t untracked_at_ns; /* when that last happened; 0 once the capture has recovered */
	uint64_t pruned_ns;
	bool finds_names; /* some container has been named */
	bool has_closed;  /* some process has closed since `pruned_ns` */
};

/* Returns NULL if memory ran out. */
struct registry *registry_new(const struct registry_options *options);
void registry_free(struct registry *registry);
DEFINE_CLEANUP(registry)

/*
 * Frees dead processes and finished groups when that is due, so call it often. Returns 0 or
 * -ENOMEM.
 */
int registry_tidy(struct registry *registry, uint64_t now_ns);

/* Brings the groups up to date for a scrape. Returns 0 or -ENOMEM. */
int registry_publish(struct registry *registry, uint64_t now_ns);

/* Returns whether tasks are going uncounted, because the kernel's table is full or just was. */
static inline bool registry_is_missing_tasks(const struct registry *registry)
{
	return registry->untracked_at_ns;
}
