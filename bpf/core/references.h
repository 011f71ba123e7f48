/*
 * Keeps an exiting task in memory until its final counters have been read, by holding a reference
 * to it. The free hook does not run for a referenced task, so another hook or the sweep finalizes
 * it. Only kernels that can preempt a hook let these programs take a reference.
 */
#pragma once

#include "core/maps.h"

#ifdef PROBE_READS

/* This build does not use the map, but both builds must have the same maps. */
ARRAY_MAP(kept_tasks, BPF_MAP_TYPE_ARRAY, __u64, 1);

static __always_inline void take_task_reference(__u32 slot)
{
}

static __always_inline void release_task_reference(__u32 slot)
{
}

#else

extern struct task_struct *bpf_task_acquire(struct task_struct *task) __ksym;
extern void bpf_task_release(struct task_struct *task) __ksym;

/* clang 14 loses the tag of a pointer that leads straight to a struct, but not to a typedef. */
typedef struct task_struct task_type;

struct kept_task {
	task_type __attribute__((btf_type_tag("kptr"))) * task;
};

/*
 * The index is the thread's slot. The reference is not in struct thread, because the verifier would
 * then not let that struct be passed to a function.
 */
ARRAY_MAP(kept_tasks, BPF_MAP_TYPE_ARRAY, struct kept_task, 1);

static __always_inline struct kept_task *kept_task_at(__u32 slot)
{
	return settings.is_preemptible ? bpf_map_lookup_elem(&kept_tasks, &slot) : NULL;
}

static __always_inline void replace_kept_task(struct kept_task *kept, struct task_struct *task)
{
	struct task_struct *before = bpf_kptr_xchg(&kept->task, task);

	if (before)
		bpf_task_release(before);
}

static __always_inline void take_task_reference(__u32 slot)
{
	struct kept_task *kept = kept_task_at(slot);
	struct task_struct *task = kept ? bpf_task_acquire(bpf_get_current_task_btf()) : NULL;

	if (task)
		replace_kept_task(kept, task);
}

static __always_inline void release_task_reference(__u32 slot)
{
	struct kept_task *kept = kept_task_at(slot);

	if (kept)
		replace_kept_task(kept, NULL);
}

#endif
