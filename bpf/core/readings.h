/* Reading a thread's counters and reporting them. Readings are cumulative, so any may be lost. */
#pragma once

#include "core/memory.h"
#include "core/states.h"

static __always_inline void read_raw_counters(__u64 address, __u64 now_ns, __u64 *counters)
{
	struct state_times *times = (void *)(counters + WIRE_FIRST_STATE_NS);

	task_counters(task_at(address), counters);
	*times = (struct state_times){ 0 };
	if (settings.states)
		read_state_times(address, now_ns, times);
}

/* max(later - earlier, 0) without a branch, which keeps verification short. */
static __always_inline __u64 growth(__u64 later, __u64 earlier)
{
	const __s64 difference = (__s64)(later - earlier);
	__s64 sign = difference >> 63;

	barrier_var(sign);
	return (__u64)(difference & ~sign);
}

static __always_inline __u64 base_cpu_ns(const struct thread *thread)
{
	return thread->has_base ? thread->base[WIRE_CPU_NS] : 0;
}

struct counter_walk {
	const struct thread *thread;
	struct wire_thread *reading;
	struct process *process;
};

/* Rare work on all the counters is done by loops: unrolled, it would slow every start. */
#define FOR_EACH_COUNTER(step, walk) bpf_loop(WIRE_COUNTERS, step, walk, 0)

/* A thread that is outside the scope stays at the counters that it left with. */
static long deduct_base(__u64 counter, struct counter_walk *walk)
{
	const struct thread *thread = walk->thread;

	if (counter >= WIRE_COUNTERS)
		return 1;
	__u64 *value = &walk->reading->counters[counter];

	*value =
		thread->outside ? thread->reported[counter] : growth(*value, thread->base[counter]);
	return 0;
}

/* The verifier wants a reading on the stack zeroed first. */
__noinline int take_reading(const struct thread *thread, __u64 now_ns, struct wire_thread *reading)
{
	if (IS_NULL(thread) || IS_NULL(reading))
		return 0;
	struct counter_walk walk = { thread, reading };
	const __u64 address = FRESH(thread->address);

	reading->start_ns = thread->start_ns;
	reading->end_ns = thread->end_ns;
	reading->rss_pages = 0;
	reading->tid = thread->tid;
	reading->flags = WIRE_READING_VALID;
	peek_task_name(task_at(address), reading->name);
	read_raw_counters(address, now_ns, reading->counters);
	if (thread->has_base || thread->outside)
		FOR_EACH_COUNTER(deduct_base, &walk);
	/* A reading can miss a wait that ends just then, and no counter may fall. */
	reading->counters[WIRE_RUNQUEUE_NS] +=
		growth(thread->reported[WIRE_RUNQUEUE_NS], reading->counters[WIRE_RUNQUEUE_NS]);
	return 0;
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

static long add_to_rest(__u64 counter, struct counter_walk *walk)
{
	if (counter >= WIRE_COUNTERS)
		return 1;
	__sync_fetch_and_add(
		&walk->process->rest[counter],
		growth(walk->reading->counters[counter], walk->thread->reported[counter]));
	return 0;
}

/* A reading that must not be lost and did not fit: the process takes what was not yet reported. */
__noinline int keep_as_rest(struct process *process, const struct thread *thread,
			    struct wire_thread *reading)
{
	if (IS_NULL(process) || IS_NULL(thread) || IS_NULL(reading))
		return 0;
	struct counter_walk walk = { thread, reading, process };

	FOR_EACH_COUNTER(add_to_rest, &walk);
	process->has_rest = true;
	process->rest_pending = true;
	return 0;
}

/*
 * The kernel numbers a task's execs, so one whose hook was skipped shows as a gap before `exec_id`.
 * It is counted, and the program that the process now runs is read again.
 */
__noinline int count_missed_execs(struct thread *thread, struct process *process, __u32 exec_id)
{
	if (!settings.is_preemptible || IS_NULL(thread) || IS_NULL(process))
		return 0;
	const __u32 counted_id = FRESH(thread->exec_id);
	const __s32 missed = (__s32)(exec_id - counted_id);

	if (missed <= 0 ||
	    __sync_val_compare_and_swap(&thread->exec_id, counted_id, exec_id) != counted_id ||
	    thread->outside)
		return 0;
	process->subject.execs += (__u32)missed;
	process->undescribed = true;
	return count_faults(WIRE_FAULT_SKIPPED, (__u64)missed);
}

/* An exec takes its number before its hook runs, and one that then fails kills the task. */
static __always_inline void check_for_missed_execs(struct thread *thread, struct process *process,
						   const struct task_struct *task)
{
	if (!settings.is_preemptible)
		return;
	const __u32 exec_id = (__u32)PEEK(task, self_exec_id);

	if (exec_id != thread->exec_id && !PEEK_BITS(task, in_execve) &&
	    !(task_wait_status(task) & 0x7f))
		count_missed_execs(thread, process, exec_id);
}

static __always_inline void add_rss(struct thread *thread, struct process *process,
				    struct wire_thread *reading)
{
	const struct task_struct *task = task_at(thread->address);
	const struct mm_struct *mm = PEEK(task, mm);

	reading->flags |= WIRE_READING_HAS_RSS;
	thread->rss_pages = mm ? task_rss_pages(task, mm) : 0;
	if (process->shares_memory || (process->subject.flags & WIRE_SUBJECT_KERNEL))
		return;
	reading->rss_pages = thread->rss_pages;
	raise_peak(process, reading->rss_pages);
}

/*
 * Reports a living thread. The caller is in an RCU read section and has seen the task alive in it,
 * so the task cannot be freed meanwhile. The lock keeps its entry from being settled.
 */
__noinline int report_thread(struct thread *thread, __u64 now_ns)
{
	const __u64 token = thread ? lock_thread(thread) : 0;

	if (!token)
		return false;
	struct process *process = process_of(thread);

	check_for_missed_execs(thread, process, task_at(thread->address));
	struct wire_reading *record =
		process ? reserve_about(process, WIRE_READING, sizeof(*record), now_ns) : NULL;

	if (!record) {
		unlock_thread(thread, token);
		return false;
	}
	take_reading(thread, now_ns, &record->thread);
	add_rss(thread, process, &record->thread);
	note_reported(thread, &record->thread);
	ring_submit(record);
	thread->sampled = true;
	if (process->undescribed)
		control.census.undescribed = true;
	unlock_thread(thread, token);
	return true;
}
