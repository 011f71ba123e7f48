/*
 * Finds the cgroup that a task's cost is charged to, sends that cgroup's path to user space, and
 * tests whether a task is in a watched cgroup.
 */
#pragma once

#include "core/ring.h"

enum {
	CGROUP_WALK_STEPS = 1024,
	CGROUP_DEPTH = 64
};

/* The state of a loop over a task's cgroups. A task is in one cgroup in each hierarchy. */
struct link_walk {
	const struct list_head *head;
	const struct list_head *link;
	const struct cgroup *cgroup;
	__u32 result;
};

static __always_inline struct link_walk link_walk_of(const struct task_struct *task)
{
	const char *set = (const char *)BPF_CORE_READ(task, cgroups);
	const struct list_head *head =
		(const void *)(set + bpf_core_field_offset(((struct css_set *)0)->cgrp_links));

	return (struct link_walk){ head, head, (const void *)opaque_zero(), (__u32)opaque_zero() };
}

static __always_inline const struct cgroup *next_linked_cgroup(struct link_walk *walk)
{
	const struct list_head *link = walk->link;
	const struct cgrp_cset_link *owner;

	link = BPF_CORE_READ(link, next);
	walk->link = link;
	if (!link || link == walk->head)
		return NULL;
	owner = CONTAINER_OF(link, struct cgrp_cset_link, cgrp_link);
	return BPF_CORE_READ(owner, cgrp);
}

static __always_inline const struct cgroup *cgroup_parent(const struct cgroup *cgroup)
{
	const struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);

	return parent ? CONTAINER_OF(parent, struct cgroup, self) : NULL;
}

static __always_inline __u32 cgroup_hierarchy(const struct cgroup *cgroup)
{
	return (__u32)KREAD(KCAST(cgroup, cgroup), root, hierarchy_id);
}

/* One step of the loop in charged_cgroup(). `result` holds the best rank so far. */
static long keep_best_v1_cgroup(__u32 step, struct link_walk *walk)
{
	const struct cgroup *cgroup = next_linked_cgroup(walk);
	__u32 rank;

	if (!cgroup)
		return 1;
	rank = 1U + settings.hierarchy_rank[cgroup_hierarchy(cgroup) % WIRE_HIERARCHIES];
	if (rank > walk->result && KREAD(KCAST(cgroup, cgroup), level)) {
		walk->result = rank;
		walk->cgroup = cgroup;
	}
	return 0;
}

/*
 * Returns the cgroup that the task's cost is charged to. That is its v2 cgroup, unless that one is
 * the root. Then it is its cgroup in the best-ranked v1 hierarchy in which it is not in the root.
 */
static __always_inline const struct cgroup *charged_cgroup(const struct task_struct *task)
{
	struct link_walk walk = link_walk_of(task);
	const struct cgroup *unified = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	if (!SETTING(has_v1) || KREAD(KCAST(cgroup, unified), level))
		return unified;
	walk.cgroup = unified;
	bpf_loop(WIRE_HIERARCHIES, keep_best_v1_cgroup, &walk, 0);
	return walk.cgroup;
}

struct cgroup_path_walk {
	struct wire_cgroup *record;
	const struct cgroup *cgroup;
};

/* Adds one cgroup's name to the path, and moves on to its parent. */
static long append_cgroup_name(__u32 step, struct cgroup_path_walk *walk)
{
	struct wire_cgroup *record = walk->record;
	const struct cgroup *cgroup = walk->cgroup;
	const struct cgroup *parent = cgroup_parent(cgroup);
	const char *name = BPF_CORE_READ(cgroup, kn, name);
	const __u64 used_bytes = READ_ONCE(record->path_bytes);
	long name_bytes;

	if (!parent) {
		record->header.flags = 0;
		return 1;
	}
	if (used_bytes > WIRE_CGROUP_PATH_BYTES)
		return 1;
	name_bytes =
		bpf_probe_read_kernel_str(record->path + used_bytes, WIRE_COMPONENT_BYTES, name);
	if (name_bytes <= 0)
		return 1;
	record->path_bytes += (__u32)name_bytes;
	walk->cgroup = parent;
	return 0;
}

/*
 * Sends the cgroup's path, and returns whether the record fitted. User space cannot look the path
 * up itself, because a brief container's cgroup is gone by then. The record's flag stays set if the
 * path was too long to reach the root.
 */
static __always_inline bool report_cgroup(const struct cgroup *cgroup)
{
	struct wire_cgroup *record = ring_reserve(sizeof(*record), priority_of(EVENT_CGROUP));
	struct cgroup_path_walk walk = { .record = record, .cgroup = cgroup };

	if (!record) {
		count_drop(DROP_RING_FULL);
		return false;
	}
	record->header = (struct wire_header){ .kind = EVENT_CGROUP,
					       .flags = 1,
					       .time_ns = bpf_ktime_get_boot_ns() };
	record->serial = KREAD(KCAST(cgroup, cgroup), self.serial_nr);
	record->hierarchy = cgroup_hierarchy(cgroup);
	record->path_bytes = 0;
	bpf_loop(CGROUP_DEPTH, append_cgroup_name, &walk, 0);
	/*
	 * This wakes the reader at once, so that it reads a container's name before the runtime
	 * removes the container's files.
	 */
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	return true;
}

/*
 * Sets the process's cgroup, and sends its path. A cgroup is identified by its serial number, which
 * is unique across hierarchies, never reused, and zero for every root.
 */
__noinline int place_in_cgroup(struct process *process, __u64 address)
{
	const struct cgroup *cgroup = charged_cgroup((const void *)address);
	const __u64 serial = KREAD(KCAST(cgroup, cgroup), self.serial_nr);

	if (!process)
		return 0;
	process->cgroup_unnamed = serial && !report_cgroup(cgroup);
	process->info.cgroup = serial;
	return 0;
}

/* Tests one cgroup, then moves to its parent or, from a root, to the next hierarchy. */
static long find_watched_ancestor(__u32 step, struct link_walk *walk)
{
	const struct cgroup *cgroup = walk->cgroup ?: next_linked_cgroup(walk);
	struct wire_cgroup_key key;

	if (!cgroup)
		return 1;
	key.inode = BPF_CORE_READ(cgroup, kn, id);
	key.hierarchy = cgroup_hierarchy(cgroup);
	if (bpf_map_lookup_elem(&watched_cgroups, &key)) {
		walk->result = true;
		return 1;
	}
	walk->cgroup = cgroup_parent(cgroup);
	return 0;
}

__noinline int in_watched_cgroup(__u64 address)
{
	struct link_walk walk = link_walk_of((const void *)address);

	if (SETTING(cgroups))
		bpf_loop(CGROUP_WALK_STEPS, find_watched_ancestor, &walk, 0);
	return (int)walk.result;
}
