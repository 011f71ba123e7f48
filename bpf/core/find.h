/* From a task to its identity, and to its entries in the books. */
#pragma once

#include "core/maps.h"

enum {
	LIKELY_SEAT_BITS = 9
};

__noinline int namespaced_tid(__u64 address)
{
	const struct upid *upid = task_upid((const void *)address, control.pid_level);

	return upid && (__u64)PEEK(upid, ns) == control.pid_namespace ? PEEK(upid, nr) : 0;
}

/* The task's id in the reader's pid namespace, or 0 if that cannot see it. */
static __always_inline __u32 visible_tid(const struct task_struct *task)
{
	return (__u32)(control.pid_level ? namespaced_tid(address_of(task)) : PEEK(task, pid));
}

static __always_inline struct wire_id process_id_of(const struct task_struct *task)
{
	const struct task_struct *leader = PEEK(task, group_leader);
	struct wire_id id = { .pid = visible_tid(leader) };

	if (id.pid)
		id.start_ns = PEEK(leader, start_boottime);
	return id;
}

static __always_inline struct thread *thread_at(__u32 seat)
{
	const __u32 index = seat - 1;

	return bpf_map_lookup_elem(&threads, &index);
}

static __always_inline struct process *process_at(__u32 seat)
{
	const __u32 index = seat - 1;

	return bpf_map_lookup_elem(&processes, &index);
}

/* It stays the thread's own only while the thread cannot be settled. */
static __always_inline struct process *process_of(const struct thread *thread)
{
	return thread ? process_at(thread->process_seat) : NULL;
}

/* False if the address has passed to another task. A thread that execs takes the leader's start. */
static __always_inline bool thread_is_at(const struct thread *thread,
					 const struct task_struct *task)
{
	const __u64 start_ns = PEEK(task, start_boottime);

	return start_ns == thread->start_ns || start_ns == thread->process_start_ns;
}

static __always_inline bool is_entry_of(const struct thread *thread, __u64 address)
{
	return FRESH(thread->address) == address && thread_is_at(thread, task_at(address));
}

/* Where a task that was tracked lately is likely to sit, which spares the hash's two cache misses.
 */
static __u32 likely_seats[1 << LIKELY_SEAT_BITS];

static __always_inline __u32 *likely_seat(__u64 address)
{
	return &likely_seats[address * 0x9e3779b97f4a7c15 >> (64 - LIKELY_SEAT_BITS)];
}

static __always_inline struct thread *find_thread(__u64 address)
{
	struct thread *thread = thread_at(FRESH(*likely_seat(address)));

	if (thread && FRESH(thread->claim) && is_entry_of(thread, address))
		return thread;
	const __u32 *seat = bpf_map_lookup_elem(&thread_seats, &address);

	thread = seat ? thread_at(*seat) : NULL;
	return thread && is_entry_of(thread, address) ? thread : NULL;
}

static __always_inline bool has_identity(const struct process *process, const struct wire_id *id)
{
	return FRESH(process->subject.id.pid) == id->pid &&
	       FRESH(process->subject.id.start_ns) == id->start_ns;
}

/* The seat of any task's process, or 0. Nothing keeps that process from ending meanwhile. */
__noinline int find_process_seat(__u64 address)
{
	const struct task_struct *task = task_at(address);
	const struct wire_id id = process_id_of(task);
	const struct thread *leader = find_thread(address_of(PEEK(task, group_leader)));
	const struct process *process = process_of(leader);

	if (process && has_identity(process, &id))
		return (int)process->seat;
	const __u32 *seat = bpf_map_lookup_elem(&process_seats, &id);

	return seat ? (int)*seat : 0;
}

static __always_inline struct process *find_process(__u64 address)
{
	return process_at((__u32)find_process_seat(address));
}
