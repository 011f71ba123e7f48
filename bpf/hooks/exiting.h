/*
 * The free hook, and the queue of exiting threads through which other hooks finalize dead threads
 * early. The free hook alone is not enough: it runs late for a zombie, and a kernel can skip it,
 * after which the next fork overwrites the task's counters.
 */
#pragma once

#include "core/finalize.h"

enum {
	FINALIZED_PER_HOOK = 2
};

/* The slots of the threads that have begun to exit, oldest first. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, 1);
	__type(value, __u32);
} exiting SEC(".maps");

/* The length of that queue, which can be read without taking its lock. */
static __u64 exiting_count;

/* Queues an exiting thread. If the queue is full, it is left to the free hook or the sweep. */
static __always_inline bool note_exiting(__u32 slot)
{
	if (bpf_map_push_elem(&exiting, &slot, 0))
		return false;
	__sync_fetch_and_add(&exiting_count, 1);
	return true;
}

/* Returns whether the slot can leave the queue. Another thread may have the slot by now. */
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

/* Finalizes the oldest exiting thread if it is dead, and otherwise moves it to the queue's end. */
__noinline int finalize_oldest(void)
{
	__u32 slot = 0;

	if (!READ_ONCE(exiting_count) || bpf_map_pop_elem(&exiting, &slot))
		return 0;
	if (finalize_if_dead(slot) || bpf_map_push_elem(&exiting, &slot, 0))
		__sync_fetch_and_sub(&exiting_count, 1);
	return 0;
}

static __always_inline void finalize_if_freed(__u64 address)
{
	if (!(KREAD(task_at(address), __state) & TASK_DEAD))
		return;
	struct thread *thread = find_thread(address);

	if (!thread)
		return;
	const __u64 token = READ_ONCE(thread->claim);

	/*
	 * The sweep may have finalized the thread meanwhile, and another thread may have its slot.
	 */
	if (is_entry_of(thread, address))
		finalize_thread(thread, token);
}

int on_free(const __u64 *arguments);

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__array(values, int(const __u64 *));
} finalizer SEC(".maps") = { .values = { on_free } };

/*
 * Runs from RCU after the task's last context switch, when its counters are final.
 *
 * Other hooks also jump here, with a living task as the argument, when the queue is not empty. They
 * jump and do not call, because this code is most of what the verifier has to check, and a call
 * would give each of them a copy.
 */
SEC("raw_tp/sched_process_free")
int on_free(const __u64 *arguments)
{
	/*
	 * The map has no entry 1, so this call does nothing. From 6.13, a program without a tail
	 * call may get one stack for each CPU. A free would then overwrite the stack of a hook that
	 * it interrupted here.
	 */
	bpf_tail_call((void *)arguments, &finalizer, 1);
	const __u64 waiting = READ_ONCE(exiting_count);

	stop_preemption();
	for (__u32 turn = 0; turn < FINALIZED_PER_HOOK && turn < waiting; turn++)
		finalize_oldest();
	finalize_if_freed(arguments[0]);
	allow_preemption();
	return 0;
}

/*
 * Jumps to on_free() if a thread waits to be finalized. The hook's first argument must be a task.
 */
static __always_inline int end_by_finalizing(const __u64 *arguments)
{
	if (READ_ONCE(exiting_count))
		bpf_tail_call((void *)arguments, &finalizer, 0);
	return 0;
}
