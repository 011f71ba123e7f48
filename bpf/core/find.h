/* Finds a task's identity, and its entries in the task tables. */
#pragma once

#include "core/maps.h"

__noinline int namespaced_tid(__u64 address)
{
	const struct upid *upid = task_upid((const void *)address, control.pid_level);

	return upid && (__u64)KREAD(upid, ns) == control.pid_namespace ? KREAD(upid, nr) : 0;
}

/* Returns the task's id in ptally's pid namespace, or 0 if the task is outside it. */
static __always_inline __u32 visible_tid(const struct task_struct *task)
{
	return (__u32)(SETTING(is_in_host_pid_namespace) ? KREAD(task, pid) :
							   namespaced_tid(address_of(task)));
}

static __always_inline struct process_id process_id_of(const struct task_struct *task)
{
	const struct task_struct *leader = KREAD(task, group_leader);
	struct process_id id = { .pid = visible_tid(leader) };

	if (id.pid)
		id.start_ns = KREAD(leader, start_boottime);
	return id;
}

static __always_inline struct task_entry *task_entry_at(__u32 slot)
{
	const __u32 index = slot - 1;

	return bpf_map_lookup_elem(&task_entries, &index);
}

static __always_inline struct process *process_at(__u32 slot)
{
	return (struct process *)task_entry_at(slot);
}

static __always_inline struct thread *thread_at(__u32 slot)
{
	struct task_entry *entry = task_entry_at(slot);

	if (!entry)
		return NULL;
	/*
	 * Without the barrier, clang 19 adds the offset of `thread` before the test for NULL, which
	 * the verifier refuses.
	 */
	barrier_var(entry);
	return &entry->thread;
}

static __always_inline struct process_extras *extras_of(const struct process *process)
{
	const __u32 index = process->slot - 1;

	return bpf_map_lookup_elem(&process_extras, &index);
}

static __always_inline struct thread_base *base_of(const struct thread *thread)
{
	const __u32 index = thread->slot - 1;

	return bpf_map_lookup_elem(&thread_bases, &index);
}

/* Returns how much of one of the thread's counters does not belong to the capture. */
static __always_inline __u64 base_value(const struct thread *thread, enum counter counter)
{
	const struct thread_base *base =
		SETTING(has_bases) && thread->has_base ? base_of(thread) : NULL;

	return base ? base->counters[counter] : 0;
}

/*
 * Returns the thread's process. Once the thread is finalized, another process may have that slot.
 */
static __always_inline struct process *process_of(const struct thread *thread)
{
	return thread ? process_at(thread->process_slot) : NULL;
}

/*
 * Returns false if another task now has the thread's address. The start time tells them apart. A
 * thread that calls exec takes over its leader's start time, so either time is accepted.
 */
static __always_inline bool thread_is_at(const struct thread *thread,
					 const struct task_struct *task)
{
	const __u64 start_ns = KREAD(task, start_boottime);

	return start_ns == thread->start_ns || start_ns == thread->process_start_ns;
}

static __always_inline bool is_entry_of(const struct thread *thread, __u64 address)
{
	return READ_ONCE(thread->address) == address && thread_is_at(thread, task_at(address));
}

static __always_inline __u64 *home_of(__u64 address)
{
	const __u64 mixed = address * 0x9e3779b97f4a7c15 >> 32;
	const __u32 index = (__u32)(mixed * SETTING(homes) >> 32);

	return bpf_map_lookup_elem(&thread_homes, &index);
}

/* Returns false for most tasks that are not tracked. It is quicker than find_thread(). */
static __always_inline bool may_be_tracked(__u64 address)
{
	const __u64 *home = home_of(address);

	return home && READ_ONCE(*home);
}

/* Returns the entry of the task at this address, or NULL if the task is not tracked. */
static __always_inline struct thread *find_thread(__u64 address)
{
	const __u64 *home = home_of(address);

	if (!home)
		return NULL;
	const __u64 occupants = READ_ONCE(*home);
	struct thread *thread = thread_at((__u32)occupants);

	if (thread && is_entry_of(thread, address))
		return thread;
	if (occupants < ONE_IN_HASH)
		return NULL;
	const __u32 *slot = bpf_map_lookup_elem(&thread_slots, &address);

	thread = slot ? thread_at(*slot) : NULL;
	return thread && is_entry_of(thread, address) ? thread : NULL;
}

__noinline int find_thread_slot(__u64 address)
{
	const struct thread *thread = find_thread(address);

	return thread ? (int)thread->slot : 0;
}

/*
 * Use this in place of find_thread() in the code of on_free(), where the verifier would otherwise
 * check five copies of it.
 */
static __always_inline struct thread *find_thread_by_call(__u64 address)
{
	return FAVOURS_FAST_HOOKS ? find_thread(address) :
				    thread_at((__u32)find_thread_slot(address));
}

static __always_inline bool has_identity(const struct process *process, const struct process_id *id)
{
	return READ_ONCE(process->info.id.pid) == id->pid &&
	       READ_ONCE(process->info.id.start_ns) == id->start_ns;
}

/*
 * Returns the slot of the task's process, or 0. The task itself need not be tracked. No reference
 * is taken, so the process may end at any moment.
 */
__noinline int find_process_slot(__u64 address)
{
	const struct task_struct *task = task_at(address);
	const struct process_id id = process_id_of(task);
	const struct thread *leader = find_thread_by_call(KADDRESS(task, group_leader));
	const struct process *process = process_of(leader);

	if (process && has_identity(process, &id))
		return (int)process->slot;
	const __u32 *slot = bpf_map_lookup_elem(&process_slots, &id);

	return slot ? (int)*slot : 0;
}

static __always_inline struct process *find_process(__u64 address)
{
	return process_at((__u32)find_process_slot(address));
}
