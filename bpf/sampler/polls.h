/*
 * Finds the file that a task polls, if one stands out. That is how most programs read with a
 * timeout. The list of descriptors is in the task's own memory, out of reach, but the kernel's copy
 * is in a struct poll_wqueues near the top of the task's kernel stack.
 */
#pragma once

#include "sampler/peers.h"

enum {
	POLL_SEARCH_WORDS = 384,
	POLL_INLINE_ENTRIES = 9,
	POLLIN = 0x1,
	POLLOUT = 0x4,
};

struct poll_search {
	__u64 task;
	__u64 top;
	__u64 found;
};

/* The struct points to its task, and its first entry is on a wait queue and points back to it. */
static long try_stack_word(__u32 step, struct poll_search *search)
{
	const __u64 place = search->top - step * sizeof(__u64);

	if (pointer_at((const void *)place) != search->task)
		return 0;
	const struct poll_wqueues *queues = CONTAINER_OF(place, struct poll_wqueues, polling_task);
	const struct list_head *link = &queues->inline_entries[0].wait.entry;
	const struct list_head *next = (const void *)KADDRESS(link, next);

	if (KADDRESS(queues, inline_entries[0].wait.private) != (__u64)queues ||
	    KADDRESS(next, prev) != (__u64)link)
		return 0;
	search->found = (__u64)queues;
	return 1;
}

struct entry_walk {
	const char *entries;
	const struct poll_table_entry
		*connection; /* the last that is a connected Internet socket */
	__u32 connections;
	__u32 other_files; /* that are not the first entry's, since one file can have two entries */
	__u32 pipes;
};

static long look_at_entry(__u32 index, struct entry_walk *walk)
{
	const struct poll_table_entry *first = (const void *)walk->entries;
	const struct poll_table_entry *entry =
		(const void *)(walk->entries +
			       (__u64)index * bpf_core_type_size(struct poll_table_entry));
	const __u64 file = KADDRESS(entry, filp);
	const __u32 type = KREAD(KCAST(file, file), f_inode, i_mode) & S_IFMT;
	struct endpoint own, peer;

	walk->other_files += file != KADDRESS(first, filp);
	walk->pipes += type == S_IFIFO;
	if (type == S_IFSOCK && read_endpoints(sock_of(file), &own, &peer)) {
		walk->connection = entry;
		walk->connections++;
	}
	return 0;
}

/*
 * Returns the only file, or the only connection among the program's own means of waking up, or the
 * first if all are pipes, as a child's output and errors are. Returns NULL otherwise.
 */
static __always_inline const struct poll_table_entry *
choose_entry(const struct poll_wqueues *queues)
{
	const __u32 count = (__u32)KREAD(KCAST(poll_wqueues, queues), inline_index);
	const __u32 zero = (__u32)opaque_zero();
	struct entry_walk walk = { (const char *)&queues->inline_entries[0],
				   (const void *)opaque_zero(), zero, zero, zero };

	if (!count || count >= POLL_INLINE_ENTRIES)
		return NULL;
	bpf_loop(count, look_at_entry, &walk, 0);
	if (walk.connections == 1)
		return walk.connection;
	return !walk.other_files || walk.pipes == count ? (const void *)walk.entries : NULL;
}

/* Adds the object to the reading of a task that waits in poll() or select(). */
__noinline int read_polled_file(__u64 address, struct wait_reading *reading)
{
	const __u64 top = KADDRESS(task_at(address), stack) + control.registers_offset_bytes;
	struct poll_search search = { address, top, opaque_zero() };

	if (!reading)
		return 0;
	bpf_loop(POLL_SEARCH_WORDS, try_stack_word, &search, 0);
	const struct poll_table_entry *entry = choose_entry((const void *)search.found);

	if (!entry)
		return 0;
	reading->file = KADDRESS(entry, filp);
	read_file_cause(reading);
	reading->cause.reason = WAIT_POLL;
	reading->cause.action =
		(KREAD(KCAST(poll_table_entry, entry), key) & (POLLIN | POLLOUT)) == POLLOUT ?
			ACTION_WRITE :
			ACTION_READ;
	return 0;
}
