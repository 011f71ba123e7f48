/*
 * Follows a watched cgroup that is removed and made again at the same path. The new one is watched
 * before any task can enter it. These hooks are loaded only if cgroups are watched.
 */
#pragma once

#include "core/cgroups.h"

/* The kernel holds one global lock around both tracepoints, so they can share this key. */
static struct wire_cgroup_path path_key;

/* Fills path_key and returns the other key. Both tracepoints pass the cgroup and its path. */
static __always_inline struct wire_cgroup_key read_keys(const __u64 *arguments)
{
	static const struct wire_cgroup_path empty;
	const struct cgroup *cgroup = (const void *)arguments[0];

	bpf_probe_read_kernel(&path_key, sizeof(path_key), &empty);
	bpf_probe_read_kernel_str(path_key.path, sizeof(path_key.path), (const char *)arguments[1]);
	path_key.hierarchy = cgroup_hierarchy(cgroup);
	return (struct wire_cgroup_key){ BPF_CORE_READ(cgroup, kn, id), path_key.hierarchy };
}

static __always_inline void move_entry(void *from, const void *from_key, void *to,
				       const void *to_key)
{
	const __u8 *scope_index = bpf_map_lookup_elem(from, from_key);

	if (scope_index && !bpf_map_update_elem(to, to_key, scope_index, BPF_ANY))
		bpf_map_delete_elem(from, from_key);
}

SEC("raw_tp/cgroup_rmdir")
int on_cgroup_removed(const __u64 *arguments)
{
	const struct wire_cgroup_key key = read_keys(arguments);

	move_entry(&watched_cgroups, &key, &removed_cgroups, &path_key);
	return 0;
}

SEC("raw_tp/cgroup_mkdir")
int on_cgroup_made(const __u64 *arguments)
{
	const struct wire_cgroup_key key = read_keys(arguments);

	move_entry(&removed_cgroups, &path_key, &watched_cgroups, &key);
	return 0;
}
