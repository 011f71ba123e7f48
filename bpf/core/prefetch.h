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

	/* The ring keeps its lock and its two positions on three pages. */
	(void)bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
	(void)READ_ONCE(control.wake_sent);
	(void)KREAD(task, start_boottime);
	(void)KREAD(task, real_cred, uid.val);
	(void)KREAD(task, signal, maxrss);
	(void)KREAD(task, mm, hiwater_rss);
	const struct table_row *row = row_at(slot);

	if (!row)
		return;
	(void)READ_ONCE(row->thread.address);
	(void)READ_ONCE(row->thread.outside);
	(void)READ_ONCE(row->process.info.id.pid);
	(void)READ_ONCE(row->process.exit_info.flags);
	(void)READ_ONCE(row->process.peak_seen);
}

#endif
