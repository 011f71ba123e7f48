/*
 * A hook spends most of its time waiting for memory, because the task that it runs in has pushed
 * its data out of the caches and the TLB. BPF has no instruction to prefetch, but a processor
 * overlaps loads that come close together. These functions load, all at once, what a hook will
 * need.
 */
#pragma once

#include "core/file_numbers.h"
#include "core/rereads.h"

#ifdef PROBE_READS

/* A call of a helper for each load would cost more than it saves. */
static __always_inline void prefetch_for_task(__u64 address)
{
}

static __always_inline void prefetch_for_open(__u64 address, const struct file *file,
					      const struct number_set *set)
{
}

#else

/* Guesses the task's slot. A process with one thread mostly has the same slot in both tables. */
static __always_inline __u32 likely_slot(__u64 address)
{
	const __u64 *home = home_of(address);

	return home ? (__u32)READ_ONCE(*home) : 0;
}

static __always_inline void prefetch_for_open(__u64 address, const struct file *file,
					      const struct number_set *set)
{
	const __u32 slot = likely_slot(address);

	(void)READ_ONCE(set->writes);
	(void)READ_ONCE(set->entries[ENTRIES_PER_SET - 1]);
	(void)changed_unix_s(KREAD(file, f_inode));
	const struct reread_list *list = reread_list_at(slot);
	const struct task_entry *entry = task_entry_at(slot);

	if (IS_NULL(list) || IS_NULL(entry))
		return;
	(void)READ_ONCE(list->added);
	(void)READ_ONCE(entry->thread.address);
	(void)READ_ONCE(entry->process.info.flags);
}

static __always_inline void prefetch_for_task(__u64 address)
{
	const struct task_struct *task = task_at(address);
	const __u32 slot = likely_slot(address);

	(void)KREAD(task, start_boottime);
	(void)KREAD(task, real_cred, uid.val);
	(void)KREAD(task, signal, maxrss);
	(void)KREAD(task, mm, hiwater_rss);
	const struct thread *thread = thread_at(slot);
	const struct process *process = process_at(slot);

	if (IS_NULL(thread) || IS_NULL(process))
		return;
	(void)READ_ONCE(thread->address);
	(void)READ_ONCE(thread->outside);
	(void)READ_ONCE(process->info.id.pid);
	(void)READ_ONCE(process->exit_info.flags);
	(void)READ_ONCE(process->peak_seen);
}

#endif
