/*
 * Settling a dead thread at the next hook, without waiting for its free. A kernel can skip the free
 * hook, even without counting the miss, and the next fork then overwrites the task's counters.
 */
#pragma once

#include "settle.h"

/* One cache line for every eight CPUs: a child often exits on another CPU than its parent's. */
enum {
	EXITING_SLOTS = 8,
	CPUS_PER_LINE = 8,
	EXITING_LINES = 64
};

struct exiting_line {
	__u64 addresses[EXITING_SLOTS];
} __attribute__((aligned(64)));

static struct exiting_line exiting[EXITING_LINES];

static __always_inline __u64 *exiting_slots(void)
{
	return exiting[bpf_get_smp_processor_id() / CPUS_PER_LINE % EXITING_LINES].addresses;
}

/* A thread that finds no slot, or loses a race for one, is left to the free hook. */
__noinline int note_exiting(__u64 address)
{
	__u64 *slots = exiting_slots();

	for (__u32 slot = 0; slot < EXITING_SLOTS; slot++) {
		if (!FRESH(slots[slot])) {
			FRESH(slots[slot]) = address;
			break;
		}
	}
	return 0;
}

/* Returns whether there is nothing more to wait for. */
__noinline int settle_if_dead(__u64 address)
{
	const struct task_struct *task = (const void *)address;
	const struct thread *thread = bpf_map_lookup_elem(&threads, &address);

	if (!thread)
		return true;
	const __u64 token = FRESH(thread->claim);

	if (FRESH(thread->address) != address || !thread->end_ns)
		return true;
	if (!task_is_dead(task) && thread_is_at(thread, task))
		return false;
	settle_thread(address, token);
	return true;
}

static __always_inline void settle_exited(void)
{
	__u64 *slots = exiting_slots();

	for (__u32 slot = 0; slot < EXITING_SLOTS; slot++) {
		const __u64 address = FRESH(slots[slot]);

		if (address && settle_if_dead(address))
			__sync_val_compare_and_swap(&slots[slot], address, 0);
	}
}
