/*
 * Finds the file that a task polls, if it polls only one. That is how most programs read with a
 * timeout. The list of descriptors is in the task's own memory, out of reach, but the kernel's copy
 * is in a struct poll_wqueues near the top of the task's kernel stack.
 */
#pragma once

#include "core/wait_causes.h"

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

	if (BPF_CORE_READ(queues, inline_entries[0].wait.private) != queues ||
	    BPF_CORE_READ(link, next, prev) != link)
		return 0;
	search->found = (__u64)queues;
	return 1;
}

/* Adds the object to the reading of a task that waits in poll() or select(). */
__noinline int read_polled_file(__u64 address, struct wait_reading *reading)
{
	const __u64 top = (__u64)KREAD(task_at(address), stack) + control.registers_offset_bytes;
	struct poll_search search = { address, top, opaque_zero() };

	if (!reading)
		return 0;
	bpf_loop(POLL_SEARCH_WORDS, try_stack_word, &search, 0);
	const struct poll_wqueues *queues = (const void *)search.found;
	const __u32 last_index = (__u32)BPF_CORE_READ(queues, inline_index) - 1;
	const struct poll_table_entry *first = &queues->inline_entries[0];
	const struct poll_table_entry *last =
		(const void *)((const char *)first +
			       (__u64)last_index * bpf_core_type_size(struct poll_table_entry));

	/* One file can be on two wait queues. */
	if (last_index > 1 || BPF_CORE_READ(first, filp) != BPF_CORE_READ(last, filp))
		return 0;
	reading->file = (__u64)BPF_CORE_READ(first, filp);
	read_file_cause(reading);
	reading->cause.reason = WAIT_POLL;
	reading->cause.action = (BPF_CORE_READ(first, key) & (POLLIN | POLLOUT)) == POLLOUT ?
					ACTION_WRITE :
					ACTION_READ;
	return 0;
}
