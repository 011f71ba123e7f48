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
	__u32 seats[EXITING_SLOTS];
} __attribute__((aligned(64)));

static struct exiting_line exiting[EXITING_LINES];

static __always_inline __u32 *exiting_seats(void)
{
	return exiting[bpf_get_smp_processor_id() / CPUS_PER_LINE % EXITING_LINES].seats;
}

/* A thread that finds no slot, or loses a race for one, is left to the free hook. */
__noinline int note_exiting(__u32 seat)
{
	__u32 *seats = exiting_seats();

	for (__u32 slot = 0; slot < EXITING_SLOTS; slot++) {
		if (!FRESH(seats[slot])) {
			FRESH(seats[slot]) = seat;
			break;
		}
	}
	return 0;
}

/* Returns whether there is nothing more to wait for. The seat may have changed hands. */
__noinline int settle_if_dead(__u32 seat)
{
	struct thread *thread = thread_at(seat);

	if (!thread)
		return true;
	const __u64 token = FRESH(thread->claim);
	const struct task_struct *task = task_at(FRESH(thread->address));

	if (!token || !thread->end_ns)
		return true;
	if (!task_is_dead(task) && thread_is_at(thread, task))
		return false;
	settle_thread(thread, token);
	return true;
}

int on_free(const __u64 *arguments);

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__array(values, int(const __u64 *));
} settler SEC(".maps") = { .values = { on_free } };

/*
 * Runs from RCU after the task's last context switch, so its counters are final. The other hooks
 * jump here, with a living task, when a thread waits to be settled: this code is most of what the
 * verifier has to read, and a call would give each of them a copy.
 */
SEC("raw_tp/sched_process_free")
int on_free(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	__u32 *seats = exiting_seats();

	/*
	 * There is no such program, so this goes on. From 6.13 a program that makes no tail call
	 * may get one stack for each CPU, which a free would overwrite under a hook that had jumped
	 * here.
	 */
	bpf_tail_call((void *)arguments, &settler, 1);
	for (__u32 slot = 0; slot < EXITING_SLOTS; slot++) {
		const __u32 seat = FRESH(seats[slot]);

		if (seat && settle_if_dead(seat))
			__sync_val_compare_and_swap(&seats[slot], seat, 0);
	}
	if (!(PEEK(task_at(address), __state) & TASK_DEAD))
		return 0;
	struct thread *thread = find_thread(address);

	if (!thread)
		return 0;
	const __u64 token = FRESH(thread->claim);

	/* The sweep may have settled the entry, and its seat gone to another. */
	if (is_entry_of(thread, address))
		settle_thread(thread, token);
	return 0;
}

static __always_inline bool any_is_exiting(void)
{
	const __u64 *pairs = (const void *)exiting_seats();
	__u64 any = 0;

	for (__u32 pair = 0; pair < EXITING_SLOTS / 2; pair++)
		any |= FRESH(pairs[pair]);
	return any;
}

/* For a hook whose first argument is a task. */
static __always_inline int end_by_settling(const __u64 *arguments, bool is_needed)
{
	if (is_needed)
		bpf_tail_call((void *)arguments, &settler, 0);
	return 0;
}
