/*
 * Finalizes a thread when the kernel frees it, or at the next exit on its CPU. The free hook alone
 * is not enough: it runs late for a zombie, and a kernel can skip it, after which the next fork
 * overwrites the task's counters.
 */
#pragma once

#include "core/finalize.h"

enum {
	RETRIES_PER_EXIT = 2
};

/*
 * The slot of the thread that last began to exit on each CPU. By the next exit there it is nearly
 * always dead, and its counters are still in that CPU's cache.
 */
ARRAY_MAP(last_exit, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, 1);

/* The slots of the threads that were not yet dead by then, oldest first. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, 1);
	__type(value, __u32);
} exiting SEC(".maps");

/* The length of that queue, which can be read without taking its lock. */
static __u64 exiting_count;

/* Returns whether nothing is left to do. Another thread may have the slot by now. */
static __always_inline bool finalize_if_dead(__u32 slot)
{
	struct thread *thread = thread_at(slot);

	if (!thread)
		return true;
	const __u64 token = READ_ONCE(thread->claim);
	const struct task_struct *task = task_at(READ_ONCE(thread->address));

	if (!token || !thread->end_ns)
		return true;
	if (!task_is_dead(task) && thread_is_at(thread, task))
		return false;
	return finalize_thread(thread, token);
}

/* If the queue is full, the thread is left to the free hook or the sweep. */
__noinline int finalize_or_queue(__u32 slot)
{
	if (!finalize_if_dead(slot) && !bpf_map_push_elem(&exiting, &slot, 0))
		__sync_fetch_and_add(&exiting_count, 1);
	return 0;
}

/* Finalizes threads that began to exit before this one, and leaves this one to a later exit. */
static __always_inline void finalize_earlier_exits(const struct thread *thread)
{
	const __u32 only = 0;
	__u32 *last = bpf_map_lookup_elem(&last_exit, &only);
	const __u64 waiting = READ_ONCE(exiting_count);
	__u32 slot = 0;

	for (__u32 turn = 0; turn < RETRIES_PER_EXIT && turn < waiting; turn++) {
		if (bpf_map_pop_elem(&exiting, &slot))
			break;
		__sync_fetch_and_sub(&exiting_count, 1);
		finalize_or_queue(slot);
	}
	if (!last)
		return;
	slot = *last;
	*last = thread->slot;
	if (slot != thread->slot)
		finalize_or_queue(slot);
}

static __always_inline void finalize_freed(struct thread *thread, __u64 address)
{
	const __u64 token = READ_ONCE(thread->claim);

	/*
	 * The sweep may have finalized the thread meanwhile, and another thread may have its slot.
	 */
	if (is_entry_of(thread, address))
		finalize_thread(thread, token);
}

/* User space puts on_free() into this map. */
JUMP_MAP(finalizer);

/* Jumps to on_free(). The first argument must be the task that is exiting, or 0. */
static __always_inline int end_by_finalizing(const __u64 *arguments)
{
	bpf_tail_call((void *)arguments, &finalizer, 0);
	return 0;
}
