/*
 * Processes grouped by a key, over any number of recordings:
 *
 *	CLEANUP(grouping_done) struct grouping grouping = { .rules = { by, metric } };
 *	for each recording:
 *		input_load(path, options, grouping_wants(&grouping), &model, failure);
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
	GROUP_BY_COUNT,
};

/* By enum group_by, and ended by NULL: the choices of --by. */
extern const char *const group_by_names[];

struct group_rules {
	enum group_by by;
	enum metric metric;
	bool is_relative; /* directories and targets, to each recording's top directory */
};

/*
 * A process that was in several cgroups or phases is a member of each, with its cost there. The
 * members of a target are its steps, each with all its processes.
 */
struct group {
	const struct text *key; /* arbitrary bytes; "(none)" and the like where none applies */
	struct sum sum;		/* `members` counts the processes, the lost among them */
	struct distribution distribution; /* of those that have a row and a figure */
	struct measurement quality;	  /* no value: the flags of the distribution's figures */
	uint64_t lost_processes;	  /* a cgroup or container takes in its own spill */
	uint64_t lost_value;
	uint64_t first_ns; /* when its first member began, from the start of its recording */
	size_t last_entry;
};

/* A interval of one process's cost. */
struct group_charge {
	const struct cgroup *cgroup;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t value;
	size_t previous; /* the same process's, counting from 1 */
};

struct group_entry {
	struct group *group;
	uint64_t value;
};

/* Set `rules` in a zeroed one. It outlives the models that were added to it. */
struct grouping {
	struct group_rules rules;
	VECTOR(struct group *) groups; /* largest sum first, after grouping_finish() */
	struct sum total;	       /* the groups and the loss */
	struct sum lost;	       /* of the metric, what no group holds */
	struct loss loss;	       /* of all recordings, less the spill that groups took in */
	uint64_t rejected_marks;       /* of those named `phase` */
	bool is_incomplete;
	VECTOR(struct group_charge) charges;
	VECTOR(struct group_entry) entries;
	struct hash_set by_key;
	struct text_pool keys;
};

/*
 * The options for the next model. Cgroups, containers and phases set its observer; without that,
 * each process counts whole in its last cgroup, and evenly over its life.
 */
struct model_options grouping_wants(struct grouping *grouping);

/* Takes a finished model. Each of these two returns 0 or -ENOMEM. */
int grouping_add(struct grouping *grouping, const struct model *model);
int grouping_finish(struct grouping *grouping);
void grouping_done(struct grouping *grouping);

/* NULL if there is no such group. */
const struct group *grouping_find(const struct grouping *grouping, struct bytes key);

/* Adds the counts of another recording's loss. */
void loss_merge(struct loss *total, const struct loss *more);
