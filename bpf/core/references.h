/*
 * Keeps an exiting task in memory until its final counters have been read, by holding a reference
 * to it. The free hook does not run for a referenced task, so another hook or the sweep finalizes
 * it. Only kernels that can preempt a hook let these programs take a reference, and only in the
 * builds that read directly.
 */
#pragma once

#include "core/find.h"

#ifdef PROBE_READS

/* This build cannot take a reference. It notes the CPU time, in case no later one is read. */
static __always_inline void keep_final_counters(__u32 slot)
{
	const struct task_struct *task = running_task();
	struct task_entry *entry = task_entry_at(slot);

	if (entry)
		entry->exit_cpu_ns = KREAD(task, se.sum_exec_runtime);
}

static __always_inline void release_final_counters(__u32 slot)
{
	struct task_entry *entry = task_entry_at(slot);

	if (entry)
		entry->exit_cpu_ns = 0;
}

/* Returns the thread's CPU time at the exit hook, or 0 if that is not known. */
static __always_inline __u64 exit_cpu_ns(__u32 slot)
{
	const struct task_entry *entry = task_entry_at(slot);

	return entry ? entry->exit_cpu_ns : 0;
}

#else

KERNEL_FUNCTION(struct task_struct *, bpf_task_acquire, struct task_struct *task);
KERNEL_FUNCTION(void, bpf_task_release, struct task_struct *task);

static __always_inline void replace_kept_task(struct task_entry *entry, struct task_struct *task)
{
	struct task_struct *before = bpf_kptr_xchg(&entry->kept_task, task);

	if (before)
		bpf_task_release(before);
}

static __always_inline void keep_final_counters(__u32 slot)
{
	struct task_entry *entry = SETTING(is_preemptible) ? task_entry_at(slot) : NULL;
	struct task_struct *task = entry ? bpf_task_acquire(bpf_get_current_task_btf()) : NULL;

	if (task)
		replace_kept_task(entry, task);
}

static __always_inline void release_final_counters(__u32 slot)
{
	struct task_entry *entry = SETTING(is_preemptible) ? task_entry_at(slot) : NULL;

	if (entry)
		replace_kept_task(entry, NULL);
}

/* In these builds a task can be freed unread only if the exit hook did not see it. */
static __always_inline __u64 exit_cpu_ns(__u32 slot)
{
	return 0;
}

#endif
