/* Reading a thread's counters and reporting them. Readings are cumulative, so any may be lost. */
#pragma once

#include "memory.h"
#include "states.h"

static __always_inline void read_raw_counters(__u64 address, __u64 now_ns, __u64 *counters)
{
	task_counters((const void *)address, counters);
	read_state_times(address, now_ns, counters + WIRE_FIRST_STATE_NS);
}

/* max(later - earlier, 0) without a branch, which keeps verification short. */
static __always_inline __u64 growth(__u64 later, __u64 earlier)
{
	const __s64 difference = (__s64)(later - earlier);
	__s64 sign = difference >> 63;

	barrier_var(sign);
	return (__u64)(difference & ~sign);
}

static __always_inline void begin_reading(const struct thread *thread, struct wire_thread *reading)
{
	reading->start_ns = thread->start_ns;
	reading->end_ns = thread->end_ns;
	reading->rss_pages = 0;
	reading->tid = thread->tid;
	reading->flags = WIRE_READING_VALID;
}

/* A thread that is outside the scope stays at the counters that it left with. */
static __always_inline void take_reading(const struct thread *thread, __u64 address, __u64 now_ns,
					 struct wire_thread *reading)
{
	const struct task_struct *task = (const void *)address;

	begin_reading(thread, reading);
	bpf_core_read(reading->name, sizeof(reading->name), &task->comm);
	if (thread->outside) {
		__builtin_memcpy(reading->counters, thread->reported, sizeof(reading->counters));
		return;
	}
	read_raw_counters(address, now_ns, reading->counters);
	for (__u32 counter = 0; counter < WIRE_COUNTERS; counter++)
		reading->counters[counter] =
			growth(reading->counters[counter], thread->base[counter]);
}

/* Keeps the sweep, an exec and a move from reporting one thread at once. Zero if it is taken. */
static __always_inline __u64 lock_thread(struct thread *thread)
{
	const __u64 token = FRESH(thread->claim) & ~(__u64)CLAIM_BUSY;

	if (!token ||
	    __sync_val_compare_and_swap(&thread->claim, token, token | CLAIM_BUSY) != token)
		return 0;
	return token;
}

static __always_inline void unlock_thread(struct thread *thread, __u64 token)
{
	__sync_lock_test_and_set(&thread->claim, token);
}

static __always_inline void note_reported(struct thread *thread, const struct wire_thread *reading)
{
	__builtin_memcpy(thread->reported, reading->counters, sizeof(thread->reported));
}

/* A reading that must not be lost and did not fit: the process takes what was not yet reported. */
static __always_inline void keep_as_rest(struct process *process, const struct thread *thread,
					 const struct wire_thread *reading)
{
	for (__u32 counter = 0; counter < WIRE_COUNTERS; counter++)
		__sync_fetch_and_add(&process->rest[counter],
				     growth(reading->counters[counter], thread->reported[counter]));
	process->has_rest = true;
	process->rest_pending = true;
}

static __always_inline void add_rss(struct thread *thread, struct process *process,
				    struct wire_thread *reading)
{
	const struct task_struct *task = (const void *)thread->address;
	const struct mm_struct *mm = BPF_CORE_READ(task, mm);

	reading->flags |= WIRE_READING_HAS_RSS;
	thread->rss_pages = mm ? task_rss_pages(task, mm) : 0;
	if (process->shares_memory || (process->subject.flags & WIRE_SUBJECT_KERNEL))
		return;
	reading->rss_pages = thread->rss_pages;
	raise_peak(process, reading->rss_pages);
}

/*
 * Reports a living thread. The caller is in an RCU read section and has seen the task alive in it,
 * so the task cannot be freed, nor its entry settled, meanwhile.
 */
__noinline int report_thread(__u64 address, __u64 now_ns)
{
	struct thread *thread = bpf_map_lookup_elem(&threads, &address);
	struct wire_reading *record = NULL;
	struct process *process;

	if (!thread)
		return false;
	process = bpf_map_lookup_elem(&processes, &thread->process);
	if (!process)
		return false;
	const __u64 token = lock_thread(thread);

	if (!token)
		return false;
	record = reserve_about(process, WIRE_READING, sizeof(*record), now_ns);
	if (!record) {
		unlock_thread(thread, token);
		return false;
	}
	take_reading(thread, address, now_ns, &record->thread);
	add_rss(thread, process, &record->thread);
	note_reported(thread, &record->thread);
	ring_submit(record);
	thread->sampled = true;
	unlock_thread(thread, token);
	if (process->undescribed)
		control.census.undescribed = true;
	return true;
}
