/*
 * A hook spends most of its time waiting for memory, because the task that it runs in has pushed
 * its data out of the caches and the TLB. BPF has no instruction to prefetch, but a processor
 * overlaps loads that come close together. So a hook first loads, all at once, what it will need.
 */
#pragma once

#include "core/find.h"

#ifdef PROBE_READS

/* A call of a helper for each load would cost more than it saves. */
static __always_inline void prefetch_for_task(__u64 address)
{
}

#else

static __always_inline void prefetch_for_task(__u64 address)
{
	const struct task_struct *task = task_at(address);
	const __u64 *home = home_of(address);
	const __u32 slot = home ? (__u32)READ_ONCE(*home) : 0;

	(void)READ_ONCE(control.wake_sent);
	(void)KREAD(task, start_boottime);
	(void)KREAD(task, real_cred, uid.val);
	(void)KREAD(task, signal, maxrss);
	(void)KREAD(task, mm, hiwater_rss);
	/* A process with one thread mostly has the same slot in both tables. */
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
