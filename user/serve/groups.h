/*
 * The series of a scrape. A group is one program of one owner, and an owner is a container or a
 * unit. Both are found by their escaped labels, so no two groups can print alike.
 */
#pragma once

#include "analysis/exit_counts.h"
#include "base/buffer.h"
#include "base/vector.h"
#include "model/cgroup.h"

#define PROGRAM_OTHER "(other)"

/*
 * These index group->value. A group sums every counter too, at the index that enum counter gives
 * it, so exporting another counter takes only a row in the table in exposition.c.
 */
enum group_value {
	GROUP_STARTED = COUNTER_COUNT,
	GROUP_SUCCEEDED,
	GROUP_FAILED,
	GROUP_SIGNALLED,
	GROUP_EXITED_UNSEEN,
	GROUP_OOM_KILLS,
	/* Levels, as of the latest census. */
	GROUP_PROCESSES,
	GROUP_RESIDENT_BYTES,
	GROUP_VALUE_COUNT,
};

struct owner {
	struct text *labels; /* each begins with a comma */
	size_t identity_bytes;
	size_t group_count;
	uint64_t nameless_ns; /* when it came, if it is a container that had no name; else 0 */
	bool is_published;    /* a scrape has shown it, so its labels can no longer change */
};

struct group {
	struct owner *owner;
	struct text *program; /* the whole label, beginning with a comma */
	uint64_t active_ns;
	uint64_t value[GROUP_VALUE_COUNT];
};

/* Zero it and set the limit. */
struct group_table {
	uint64_t limit;
	VECTOR(struct group *) groups;
	struct hash_set by_program;
	struct hash_set owners;
	struct text_pool texts;
	struct buffer scratch;
};

void group_table_done(struct group_table *table);

/*
 * The group to charge, which past the limit is the owner's PROGRAM_OTHER, and past as many owners
 * a common one. It counts as active at that time. NULL if memory ran out.
 */
struct group *group_table_get(struct group_table *table, const struct cgroup *cgroup,
			      struct bytes program, uint64_t time_ns);

/*
 * Gives a container's late names to the groups that no scrape has shown. The others stand still and
 * expire, since moving a counter would have it fall in one series and be counted again in the next.
 * Returns 0 or -ENOMEM.
 */
int group_table_name(struct group_table *table, const struct cgroup *cgroup);

/* Drops the groups that were last active before that time. */
void group_table_expire(struct group_table *table, uint64_t before_ns);

/* Sorts the groups, and publishes all owners but the containers that came nameless after that time.
 */
void group_table_publish(struct group_table *table, uint64_t nameless_until_ns);
