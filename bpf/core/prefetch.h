/*
 * A hook spends most of its time waiting for memory, because the task that it runs in has pushed
 * its data out of the caches and the TLB. BPF has no instruction to prefetch, but a processor
 * overlaps loads that come close together. These functions load, all at once, what a hook will
 * need.
 */
#pragma once

#include "core/exiting.h"
#include "core/file_numbers.h"
#include "core/image.h"
#include "core/rereads.h"

#ifdef PROBE_READS

/* A call of a helper for each load would cost more than it saves. */
#define prefetch_for_open(address, file, set) (void)0
#define prefetch_for_birth(address) (void)0
#define prefetch_for_exec(address) (void)0
#define prefetch_for_exit(address) (void)0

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

_Static_assert(__builtin_offsetof(struct task_entry, kept_task) % CACHE_LINE_BYTES,
	       "the verifier would refuse the load of kept_task's first byte below");

/* Loads the entry in that slot. The query of the ring loads its positions. */
static __always_inline void prefetch_ring_and_entry(__u32 slot)
{
	bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
	const struct task_entry *entry = task_entry_at(slot);

	if (!entry)
		return;
#pragma unroll
	for (__u32 at = 0; at < sizeof(*entry); at += CACHE_LINE_BYTES)
		(void)READ_ONCE(((const char *)entry)[at]);
}

static __always_inline void prefetch_for_birth(__u64 address)
{
	const __u32 creator_slot = likely_slot(bpf_get_current_task());
	const __u64 *taken = bitmap_word(THREAD_TABLE, first_word_of_cpu());

	(void)likely_slot(address);
	(void)READ_ONCE(control.phase);
	if (taken)
		(void)READ_ONCE(*taken);
	prefetch_ring_and_entry(creator_slot);
}

static __always_inline void prefetch_for_exec(__u64 address)
{
	const __u32 slot = likely_slot(address);
	const struct scratch *scratch = scratch_at(first_scratch_of_cpu());

	if (scratch) {
		(void)READ_ONCE(scratch->busy);
		(void)READ_ONCE(scratch->image.thread.tid);
		(void)READ_ONCE(scratch->image.data_bytes);
	}
	prefetch_ring_and_entry(slot);
	/* The record has the working directory's path, so it reads the directories above it. */
	(void)KREAD(task_at(address), fs, pwd.dentry, d_parent, d_parent, d_parent, d_parent,
		    d_parent);
}

static __always_inline void prefetch_for_exit(__u64 address)
{
	const struct task_struct *task = task_at(address);
	const __u32 slot = likely_slot(address);
	const struct recent_exits *recent = own_recent_exits();

	if (recent)
		(void)READ_ONCE(recent->count);
	(void)KREAD(task, start_boottime);
	(void)KREAD(task, real_cred, uid.val);
	(void)KREAD(task, signal, maxrss);
	(void)KREAD(task, mm, hiwater_rss);
	prefetch_ring_and_entry(slot);
}

#endif
