/*
 * Keeps an exiting task in memory until its final counters have been read, by holding a reference
 * to it. The free hook does not run for a referenced task, so another hook or the sweep finalizes
 * it. Only kernels that can preempt a hook let these programs take a reference.
 */
#pragma once

#include "core/find.h"

#ifdef PROBE_READS

static __always_inline void take_task_reference(__u32 slot)
{
}

static __always_inline void release_task_reference(__u32 slot)
{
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

static __always_inline void take_task_reference(__u32 slot)
{
	struct task_entry *entry = SETTING(is_preemptible) ? task_entry_at(slot) : NULL;
	struct task_struct *task = entry ? bpf_task_acquire(bpf_get_current_task_btf()) : NULL;

	if (task)
		replace_kept_task(entry, task);
}

static __always_inline void release_task_reference(__u32 slot)
{
	struct task_entry *entry = SETTING(is_preemptible) ? task_entry_at(slot) : NULL;

	if (entry)
		replace_kept_task(entry, NULL);
}

#endif
