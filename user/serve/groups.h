/*
 * A group is the unit that `serve` reports on: one program in one workload. A workload is a
 * container or a systemd unit. Both are looked up by their escaped labels, so no two groups can
 * print as the same series.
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
	GROUP_STATUS_UNKNOWN,
	GROUP_OOM_KILLS,
	/* These two are gauges, which count_living() sets. */
	GROUP_PROCESSES,
	GROUP_RESIDENT_BYTES,
	GROUP_VALUE_COUNT,
};

struct workload {
	struct text *labels; /* each label begins with a comma */
	size_t identity_bytes;
	size_t group_count;
	uint64_t nameless_ns; /* when it appeared, if it is a container without a name; else 0 */
	bool is_published;    /* a scrape has shown it, so its labels can no longer change */
};

struct group {
	struct workload *workload;
	struct text *program; /* the whole label, beginning with a comma */
	uint64_t active_ns;
	bool is_kernel; /* its processes are kernel threads */
	uint64_t value[GROUP_VALUE_COUNT];
};

/* Start with a zeroed table, and set the limit. */
struct group_table {
	uint64_t limit;
	VECTOR(struct group *) groups;
	struct hash_set by_program;
	struct hash_set workloads;
	struct text_pool texts;
	struct buffer scratch;
};

/*
 * Appends the labels `container`, `pod` and `namespace`. Service discovery adds these three for
 * ptally's own pod. With honor_labels, Prometheus fills in any that a series lacks, but leaves one
 * that is there and empty.
 */
void add_name_labels(struct buffer *labels, const struct cgroup *cgroup);

/*
 * Returns the time from which to wait for the name of a container that appeared at `time_ns`. The
 * kubelet names a container only once it has started, which can be seconds after its cgroup is
 * made.
 */
uint64_t nameless_since_ns(const struct cgroup *cgroup, uint64_t time_ns);

void group_table_done(struct group_table *table);

/*
 * Finds or creates the group, and marks it as active at that time. Once the groups have reached the
 * limit, a new program gets its workload's PROGRAM_OTHER. Once the workloads have too, a new one
 * gets a workload that they all share. Returns NULL if memory ran out.
 */
struct group *group_table_get(struct group_table *table, const struct cgroup *cgroup,
			      struct bytes program, uint64_t time_ns);

/*
 * Gives a container's new names to its groups if no scrape has shown them yet. Groups that were
 * shown stop growing and expire, because renaming would end one series and count its value again in
 * another. Returns 0 or -ENOMEM.
 */
int group_table_name(struct group_table *table, const struct cgroup *cgroup);

/* Drops the groups that were last active before that time. */
void group_table_expire(struct group_table *table, uint64_t before_ns);

/*
 * Sorts the groups and lets scrapes show every workload, except the containers that appeared after
 * that time and still have no name.
 */
void group_table_publish(struct group_table *table, uint64_t nameless_until_ns);
