/*
 * With --states, sums each thread's finished waits by cause and waker. A thread has a few sums at a
 * time. One is sent when it must make room for another, when the thread dies, and at each sample.
 *
 * A wait is read as it ends, when the waker is known and the sleeper's registers are still as they
 * were. The run queue's lock keeps two hooks from changing one thread's sums at once. The sampler
 * does not hold that lock, so a sum's time is added to and taken atomically.
 */
#pragma once

#include "core/wait_causes.h"

static __always_inline struct wait_sum *wait_sum_at(struct thread_states *entry, __u64 index)
{
	return &entry->sums[index % WIRE_WAIT_SUMS];
}

/* Sends one sum and sets it to zero. Returns false if it did not fit. */
__noinline int send_wait_sum(struct thread_states *entry, __u32 index, __u64 now_ns)
{
	if (!entry)
		return true;
	struct wait_sum *sum = wait_sum_at(entry, index);
	const __u64 waited_ns = READ_ONCE(sum->waited_ns);
	const struct process *process = process_at(entry->process_slot);

	if (!waited_ns || !process || !has_identity(process, &entry->process))
		return true;
	struct wire_wait *record = ring_reserve(sizeof(*record), priority_of(EVENT_WAIT_TIME));

	if (!record)
		return false;
	fill_process_record(&record->process, EVENT_WAIT_TIME, process, now_ns);
	record->process.header.flags = sum->is_unnamed ? WAIT_UNNAMED : 0;
	record->cause = sum->cause;
	record->peer = sum->peer;
	record->peer_name[0] = '\0';
	record->thread_start_ns = entry->start_ns;
	record->since_ns = sum->since_ns;
	record->until_ns = sum->until_ns;
	record->waited_ns = waited_ns;
	record->name_bytes = 0;
	record->tid = entry->tid;
	record->slot = entry->slot;
	record->sum = index;
	if (__sync_val_compare_and_swap(&sum->waited_ns, waited_ns, 0) == waited_ns)
		ring_submit(record);
	else
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	return true;
}

/* Returns how many of the sums did not fit. */
static __always_inline __u32 send_wait_sums(struct thread_states *entry, __u64 now_ns)
{
	__u32 unsent = 0;

	for (__u32 index = 0; index < WIRE_WAIT_SUMS; index++)
		unsent += !send_wait_sum(entry, index, now_ns);
	return unsent;
}

/* Call this at a thread's last context switch, after which it may be finalized. */
static __always_inline void send_last_wait_sums(struct thread_states *entry, __u64 now_ns)
{
	const __u32 unsent = send_wait_sums(entry, now_ns);

	if (unsent)
		count_drops(DROP_TRANSITIONS, unsent);
}

/* Tells user space the name of a sum's object, once. Returns whether that record fitted. */
static __always_inline bool send_sum_name(const struct thread_states *entry, __u64 address,
					  const struct wait_reading *reading)
{
	const struct process *process = process_at(entry->process_slot);
	const __u32 slot = process ? (__u32)alloc_scratch() : NO_SCRATCH_SLOT;
	struct scratch *scratch = scratch_at(slot);

	if (IS_NULL(scratch) || IS_NULL(process))
		return false;
	struct wire_wait *record = wait_record_in(scratch);

	begin_wait_record(scratch, EVENT_WAIT_TIME, process, 0);
	record->process.header.flags = WAIT_NAME_ONLY;
	record->slot = entry->slot;
	record->sum = entry->newest_sum % WIRE_WAIT_SUMS;
	return send_named_wait(slot, address, reading);
}

/* Replaces the thread's oldest sum with an empty one for this cause. */
__noinline int begin_wait_sum(struct thread_states *entry, __u64 address,
			      const struct wait_reading *reading, __u64 waker_start_ns,
			      __u64 now_ns)
{
	if (IS_NULL(entry) || IS_NULL(reading))
		return 0;
	const __u32 index = ++entry->newest_sum % WIRE_WAIT_SUMS;
	const struct thread_states *waker = waker_start_ns ? find_states(entry->waker) : NULL;
	struct wait_sum *sum = wait_sum_at(entry, index);

	if (!send_wait_sum(entry, index, now_ns))
		count_drop(DROP_TRANSITIONS);
	__sync_lock_test_and_set(&sum->waited_ns, 0);
	sum->cause = reading->cause;
	sum->waker_start_ns = waker_start_ns;
	sum->peer = waker && !waker->muted ? waker->process : (struct process_id){ 0 };
	sum->is_unnamed =
		reading->cause.object >= OBJECT_SOCKET && !send_sum_name(entry, address, reading);
	return 0;
}

static __always_inline bool is_sum_of(const struct wait_sum *sum, const struct wire_cause *cause,
				      __u64 waker_start_ns)
{
	const __u64 *own = (const void *)&sum->cause;
	const __u64 *other = (const void *)cause;

	return !((own[0] ^ other[0]) | (own[1] ^ other[1]) |
		 (sum->waker_start_ns ^ waker_start_ns));
}

/* Returns the start time of the process that ended the wait, or 0 if none counts as its peer. */
static __always_inline __u64 waker_start_ns_of(const struct thread_states *entry,
					       enum wait_reason reason)
{
	if (!entry->waker || reason == WAIT_TIMER || reason == WAIT_DISK || reason == WAIT_TERMINAL)
		return 0;
	const struct task_struct *waker = task_at(entry->waker);

	return KREAD(waker, group_leader, start_boottime);
}

/* Adds the wait that ends now to the thread's sums, and returns its reason. */
__noinline int add_finished_wait(struct thread_states *entry, __u64 address, __u64 now_ns)
{
	struct wait_reading reading;

	if (!entry || entry->muted || entry->end_ns || now_ns <= entry->since_ns)
		return WAIT_NONE;
	read_wait(address, entry->state, &reading);
	const __u64 waker_start_ns = waker_start_ns_of(entry, reading.cause.reason);
	__u32 index = 0;

	while (index < WIRE_WAIT_SUMS &&
	       !is_sum_of(&entry->sums[index], &reading.cause, waker_start_ns))
		index++;
	if (index == WIRE_WAIT_SUMS) {
		begin_wait_sum(entry, address, &reading, waker_start_ns, now_ns);
		index = entry->newest_sum;
	}
	struct wait_sum *sum = wait_sum_at(entry, index);

	if (!READ_ONCE(sum->waited_ns))
		sum->since_ns = entry->since_ns;
	sum->until_ns = now_ns;
	__sync_fetch_and_add(&sum->waited_ns, now_ns - entry->since_ns);
	return reading.cause.reason;
}

/* Call this just before the transition that ends a sleep. */
static __always_inline void end_wait(struct thread_states *entry, __u64 address, __u64 now_ns)
{
	const __u8 reason = (__u8)add_finished_wait(entry, address, now_ns);

	(&entry->ended_waits[0][0])[entry->sequence % (2ULL * TRANSITION_BATCH)] = reason;
	entry->waker = 0;
}

/*
 * Returns the running task if it is the one that wakes another, or 0 if an interrupt does so. An
 * interrupt of a system call runs on a stack of its own, and `on_stack` is on the stack in use.
 */
static __always_inline __u64 waking_task(const void *on_stack)
{
	const __u64 address = bpf_get_current_task();
	const struct task_struct *task = task_at(address);
	const __u32 offset_bytes = control.registers_offset_bytes;

	if (address_of(on_stack) - (__u64)KREAD(task, stack) >= offset_bytes)
		return 0;
	return saved_call_number(saved_registers(task, offset_bytes)) != NO_CALL ||
			       task_is_exiting(task) ?
		       address :
		       0;
}
