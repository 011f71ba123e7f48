/*
 * Groups processes by a key, over any number of recordings. It is used like this:
 *
 *	CLEANUP(grouping_done) struct grouping grouping = { .rules = { by, metric } };
 *	for each recording:
 *		input_load(path, options, grouping_model_options(&grouping), &model, failure);
 *		grouping_add(&grouping, model);
 *	grouping_finish(&grouping);
 */
#pragma once

#include "analysis/distribution.h"
#include "model/metric.h"

enum group_by {
	GROUP_BY_PROGRAM,
	GROUP_BY_USER,
	GROUP_BY_CGROUP,
	GROUP_BY_CONTAINER,
	GROUP_BY_DIR,
	GROUP_BY_TARGET,
	GROUP_BY_PHASE,
	GROUP_BY_SCRIPT,
	GROUP_BY_POD,
	GROUP_BY_NAMESPACE,
	GROUP_BY_UNIT,
	GROUP_BY_COUNT,
};

/* These are the choices of --by. They are indexed by enum group_by and ended by NULL. */
extern const char *const group_by_names[];

struct group_rules {
	enum group_by by;
	enum metric metric;
	/* Directories and targets are made relative to each recording's top directory. */
	bool is_relative;
	/*
	 * Processes are added while the recording is read, which saves nearly all the memory. The
	 * finished model then lacks them, and a recording that fails halfway cannot be left out.
	 */
	bool adds_early;
};

/*
 * A process that was in several cgroups or phases is a member of each, with its cost there. The
 * members of a target are its steps, each with all its processes.
 */
struct group {
	const struct text *key; /* arbitrary bytes; "(none)" and the like where none applies */
	struct sum sum;		/* `members` counts the processes, lost ones too */
	/* This covers the members that were recorded individually and have a value. */
	struct distribution distribution;
	/* Only its flags are used. They say how exact the distribution's values are. */
	struct measurement quality;
	/* A cgroup or container includes the processes that were lost in it. */
	uint64_t lost_processes;
	uint64_t lost_value;
	uint64_t first_ns;	 /* when its first member began, from the start of its recording */
	VECTOR(uint64_t) values; /* each member's, until grouping_finish() */
	uint64_t last_member;	 /* the number of the one that the last value belongs to */
};

/* A charge is one process's cost during one interval, in one cgroup. */
struct group_charge {
	const struct cgroup *cgroup;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t value;
	size_t previous; /* the index plus 1 of the process's charge before it, or 0 */
};

/* Start with a zeroed grouping and set `rules`. It stays valid after its models are freed. */
struct grouping {
	struct group_rules rules;
	VECTOR(struct group *) groups; /* largest sum first, after grouping_finish() */
	struct sum total;	       /* the groups and the loss */
	struct sum lost;	       /* the part of the metric that is in no group */
	struct loss loss;	       /* of all recordings, less the lost totals in groups */
	uint64_t rejected_marks;       /* among the marks named `phase` */
	bool has_unfinished; /* a value is a lower bound because its process had not ended */
	bool is_incomplete;
	VECTOR(struct group_charge) charges;
	size_t free_charge; /* the index plus 1 of an unused charge, which leads to the others */
	uint64_t members;   /* how many have been added; it also numbers the current one */
	struct hash_set by_key;
	struct text_pool keys;
};

/*
 * Returns the options for the next model. Grouping by cgroup, container or phase adds an observer.
 * Without it, a process's whole cost counts in its last cgroup, and is spread evenly over its life.
 */
struct model_options grouping_model_options(struct grouping *grouping);

/* The model must be finished. Each of these two returns 0 or -ENOMEM. */
int grouping_add(struct grouping *grouping, const struct model *model);
int grouping_finish(struct grouping *grouping);
void grouping_done(struct grouping *grouping);

/* Returns NULL if there is no such group. */
const struct group *grouping_find(const struct grouping *grouping, struct bytes key);

/* Adds the counts of another recording's loss. */
void loss_merge(struct loss *total, const struct loss *more);
