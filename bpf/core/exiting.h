/*
 * Records the exit of a thread, and finalizes it when the kernel frees it, or at a later exit on
 * its CPU. The free hook alone is not enough: it runs late for a zombie, and from Linux 7.0 the
 * kernel can skip it, after which the next fork overwrites the task's counters.
 */
#pragma once

#include "core/cgroups.h"
#include "core/finalize.h"

enum {
	RETRIES_PER_EXIT = 2
};

/*
 * The slots of the threads that last began to exit on each CPU. By a later exit there they are
 * nearly always dead.
 */
struct recent_exits {
	__u32 count;
	__u32 slots[WIRE_LARGEST_EXIT_BATCH];
	__u8 gap[CACHE_LINE_BYTES]; /* so that no two CPUs write to one cache line */
};

/* This is indexed by CPU. A per-CPU array would cost each exit a further page. */
ARRAY_MAP(recent_exits, BPF_MAP_TYPE_ARRAY, struct recent_exits, 1);

/* The slots of the threads that were not yet dead by then, oldest first. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, 1);
	__type(value, __u32);
} exiting SEC(".maps");

/* The length of that queue, which can be read without taking its lock. */
static __u64 exiting_count;

/*
 * Sends the time and the status of the exit. The counters are sent later, because most of a brief
 * process's CPU time has not been added to them yet.
 */
static __always_inline void end_process(struct process *process, __u64 address, __u64 now_ns)
{
	const struct task_struct *task = task_at(address);

	read_task_uids(task, &process->info);
	process->exit_info.end_ns = now_ns;
	note_status(process, task);
	end_memory(process, address);
	if (process->cgroup_unnamed)
		place_in_cgroup(process, address);
	if (process->renamed_ns)
		send_new_title(process);
	struct wire_exit *record = reserve_record_for(process, EVENT_EXIT, sizeof(*record), now_ns);

	if (!record)
		return;
	record->exit_info = process->exit_info;
	ring_submit(record);
	process->exit_is_reported = true;
}

/* Notes that the running thread has begun to exit. */
HOT_FUNCTION int end_thread(struct thread *thread, __u64 address)
{
	if (!thread)
		return 0;
	const struct task_struct *task = running_task();
	const __u64 now_ns = bpf_ktime_get_boot_ns();
	struct thread_states *entry = find_states(address);
	struct process *process = process_of(thread);

	thread->end_ns = now_ns;
	keep_final_counters(thread->slot);
	if (entry)
		entry->end_ns = now_ns;
	if (SETTING(files))
		send_rereads(thread->slot, process);
	/* Several threads can each see that no living thread is left, so one of them is picked. */
	if (process && !KREAD(task, signal, live.counter) && !is_outside(process) &&
	    is_first_to_record_exit(process))
		end_process(process, address, now_ns);
	return 0;
}

/* Returns whether nothing is left to do. Another thread may have the slot by now. */
static __always_inline bool finalize_if_dead(__u32 slot, __u64 now_ns)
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
	return finalize_thread(thread, token, now_ns);
}

/* If the queue is full, the thread is left to the free hook or the sweep. */
static __always_inline void finalize_or_queue(__u32 slot, __u64 now_ns)
{
	if (!finalize_if_dead(slot, now_ns) && !bpf_map_push_elem(&exiting, &slot, 0))
		__sync_fetch_and_add(&exiting_count, 1);
}

struct exit_walk {
	const struct recent_exits *recent;
	__u64 now_ns;
};

/* Takes the threads of the batch first, and then those of the queue. */
static long finalize_next(__u32 step, struct exit_walk *walk)
{
	__u64 at = step;
	__u32 slot = 0;

	barrier_var(at);
	if (at < WIRE_LARGEST_EXIT_BATCH && at < SETTING(exit_batch))
		slot = walk->recent->slots[at];
	else if (!READ_ONCE(exiting_count) || bpf_map_pop_elem(&exiting, &slot))
		return 1;
	else
		__sync_fetch_and_sub(&exiting_count, 1);
	finalize_or_queue(slot, walk->now_ns);
	return 0;
}

static __always_inline struct recent_exits *own_recent_exits(void)
{
	const __u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&recent_exits, &cpu);
}

/* Leaves the thread for a later exit to finalize. Returns false if the batch is full. */
static __always_inline bool add_to_batch(struct recent_exits *recent, const struct thread *thread)
{
	__u64 count = recent ? recent->count : WIRE_LARGEST_EXIT_BATCH;

	barrier_var(count);
	if (count >= WIRE_LARGEST_EXIT_BATCH || count >= SETTING(exit_batch))
		return false;
	recent->slots[count] = thread->slot;
	recent->count = (__u32)count + 1;
	return true;
}

/*
 * Adds the thread to the batch, after finalizing the batch if it is full. The code for that is
 * seldom in the CPU's cache, so a batch costs much less than each thread alone.
 */
static __always_inline void finalize_earlier_exits(const struct thread *thread)
{
	struct recent_exits *recent = own_recent_exits();

	if (!recent || add_to_batch(recent, thread))
		return;
	const __u64 waiting = READ_ONCE(exiting_count);
	const __u64 retries = (__u64)RETRIES_PER_EXIT * SETTING(exit_batch);
	struct exit_walk walk = { recent, thread->end_ns };

	bpf_loop(SETTING(exit_batch) + (__u32)(waiting < retries ? waiting : retries),
		 finalize_next, &walk, 0);
	recent->slots[0] = thread->slot;
	recent->count = 1;
}

static __always_inline void finalize_freed(struct thread *thread, __u64 address)
{
	const __u64 token = READ_ONCE(thread->claim);

	/*
	 * The sweep may have finalized the thread meanwhile, and another thread may have its slot.
	 */
	if (is_entry_of(thread, address))
		finalize_thread(thread, token, 0);
}

/* User space puts on_free() into this map. */
JUMP_MAP(on_free_jump);

/* This returns only if the jump fails. hooks/free.h says what the first argument must be. */
static __always_inline int jump_to_on_free(const __u64 *arguments)
{
	bpf_tail_call((void *)arguments, &on_free_jump, 0);
	return 0;
}

/*
 * From 6.13, a program without a tail call may get one stack for each CPU, which a task that
 * interrupts or preempts it would overwrite. No first argument is 1, so this call is never made.
 */
static __always_inline void keep_stack_of_task(const __u64 *arguments)
{
	if (arguments[0] == 1)
		bpf_tail_call((void *)arguments, &on_free_jump, 1);
}
