/*
 * Reads a thread's counters and reports them. The counters are cumulative, so a later record makes
 * up for one that is dropped.
 */
#pragma once

#include "core/memory.h"
#include "core/network.h"
#include "core/rereads.h"
#include "core/states.h"

static __always_inline void read_raw_counters(const struct thread *thread,
					      const struct task_struct *task, __u64 now_ns,
					      __u64 *counters)
{
	struct state_times *times = (void *)(counters + COUNTER_FIRST_STATE_NS);

	task_counters(task, counters);
	read_network(thread, counters);
	*times = (struct state_times){ 0 };
	if (SETTING(states))
		read_state_times(thread->address, now_ns, times);
}

/* Returns max(later - earlier, 0). It has no branch, which keeps verification short. */
static __always_inline __u64 subtract_or_zero(__u64 later, __u64 earlier)
{
	const __s64 difference = (__s64)(later - earlier);
	__s64 sign = difference >> 63;

	barrier_var(sign);
	return (__u64)(difference & ~sign);
}

struct counter_walk {
	const struct thread *thread;
	struct wire_thread *usage;
	struct process_extras *extras;
};

/* Calls `step` for each counter. An unrolled loop would take longer to verify at every start. */
#define FOR_EACH_COUNTER(step, walk) bpf_loop(KEPT_COUNTERS, step, walk, 0)

/*
 * Subtracts what does not belong to the capture. Outside the scope, a thread's counters stand
 * still.
 */
static long deduct_base(__u64 counter, struct counter_walk *walk)
{
	const struct thread *thread = walk->thread;
	const struct thread_base *base = base_of(thread);

	barrier_var(counter);
	if (!base || counter >= KEPT_COUNTERS)
		return 1;
	__u64 *value = &walk->usage->counters[counter];

	*value = thread->outside ? thread->reported[counter] :
				   subtract_or_zero(*value, base->counters[counter]);
	return 0;
}

/* Fills `usage` from `task`, which is the thread's. If `usage` is on the stack, zero it first. */
static __always_inline void read_task_usage(const struct thread *thread,
					    const struct task_struct *task, __u64 now_ns,
					    struct wire_thread *usage)
{
	struct counter_walk walk = { thread, usage };

	usage->start_ns = thread->start_ns;
	usage->end_ns = thread->end_ns;
	usage->rss_pages = 0;
	usage->tid = thread->tid;
	usage->flags = USAGE_VALID;
	read_task_name(task, usage->name);
	read_raw_counters(thread, task, now_ns, usage->counters);
	if (SETTING(has_bases) && (thread->has_base || thread->outside))
		FOR_EACH_COUNTER(deduct_base, &walk);
	/* A wait for a CPU that ends just now can be missed, but no counter may ever fall. */
	usage->counters[COUNTER_RUNQUEUE_NS] += subtract_or_zero(
		thread->reported[COUNTER_RUNQUEUE_NS], usage->counters[COUNTER_RUNQUEUE_NS]);
}

/* Calls read_task_usage() for the thread's task. It is not inlined, so it is verified once. */
KEEPS_ARGUMENTS int read_thread_usage(const struct thread *thread, __u64 now_ns,
				      struct wire_thread *usage)
{
	if (!IS_NULL(thread) && !IS_NULL(usage))
		read_task_usage(thread, task_at(READ_ONCE(thread->address)), now_ns, usage);
	return 0;
}

/*
 * Keeps the sweep, an exec and a move from reporting one thread at once. Returns the token for
 * unlock_thread(), or 0 if the thread is locked already or finalized.
 */
static __always_inline __u64 lock_thread(struct thread *thread)
{
	const __u64 token = READ_ONCE(thread->claim) & ~(__u64)CLAIM_BUSY;

	if (!token ||
	    __sync_val_compare_and_swap(&thread->claim, token, token | CLAIM_BUSY) != token)
		return 0;
	return token;
}

static __always_inline void unlock_thread(struct thread *thread, __u64 token)
{
	__sync_lock_test_and_set(&thread->claim, token);
}

static long add_unreported_counter(__u64 counter, struct counter_walk *walk)
{
	if (counter >= KEPT_COUNTERS)
		return 1;
	__sync_fetch_and_add(
		&walk->extras->unreported[counter],
		subtract_or_zero(walk->usage->counters[counter], walk->thread->reported[counter]));
	return 0;
}

/*
 * Called when a record that nothing later would make up for did not fit. Adds the counters that
 * were not yet reported to the process, which sends them later.
 */
__noinline int add_to_unreported(struct process *process, const struct thread *thread,
				 struct wire_thread *usage)
{
	if (IS_NULL(process) || IS_NULL(thread) || IS_NULL(usage))
		return 0;
	struct counter_walk walk = { thread, usage, extras_of(process) };

	if (!walk.extras)
		return 0;
	FOR_EACH_COUNTER(add_unreported_counter, &walk);
	process->has_unreported = true;
	process->must_send_unreported = true;
	return 0;
}

/*
 * The kernel numbers a task's execs, so one whose hook was skipped shows as a gap before `exec_id`.
 * It is counted, and the program that the process now runs is read again.
 */
__noinline int count_missed_execs(struct thread *thread, struct process *process, __u32 exec_id)
{
	if (IS_NULL(thread) || IS_NULL(process))
		return 0;
	const __u32 counted_id = READ_ONCE(thread->exec_id);
	const __s32 missed = (__s32)(exec_id - counted_id);

	if (missed <= 0 ||
	    __sync_val_compare_and_swap(&thread->exec_id, counted_id, exec_id) != counted_id ||
	    thread->outside)
		return 0;
	process->info.execs += (__u32)missed;
	process->needs_exec_info = true;
	return count_drops(DROP_SKIPPED, (__u64)missed);
}

/*
 * Counts missed execs, unless one may be in progress or may have failed. The kernel numbers an exec
 * before its hook runs, and an exec that fails after that point kills the task with a signal.
 */
static __always_inline void check_for_missed_execs(struct thread *thread, struct process *process,
						   const struct task_struct *task)
{
	if (!SETTING(is_preemptible))
		return;
	const __u32 exec_id = (__u32)KREAD(task, self_exec_id);

	if (exec_id != thread->exec_id && !KREAD_BITS(task, in_execve) &&
	    !(task_wait_status(task) & 0x7f))
		count_missed_execs(thread, process, exec_id);
}

/*
 * Sends the name that the process last gave itself, if that is new. This happens at a sample and at
 * the exit, not at each rename, so a process that renames itself without pause costs nothing.
 */
__noinline int send_new_title(struct process *process)
{
	const __u64 renamed_ns = process ? READ_ONCE(process->renamed_ns) : 0;
	const struct process_extras *extras = renamed_ns ? extras_of(process) : NULL;
	struct wire_title *record =
		extras ? reserve_record_for(process, EVENT_TITLE, sizeof(*record), renamed_ns) :
			 NULL;

	if (!record)
		return 0;
	COPY_SELDOM(record->title, extras->title);
	__sync_val_compare_and_swap(&process->renamed_ns, renamed_ns, 0);
	ring_submit(record);
	return 0;
}

static __always_inline void add_rss(struct thread *thread, struct process *process,
				    struct wire_thread *usage)
{
	const struct task_struct *task = task_at(thread->address);
	/* This is read before `mm`, because the task may be calling exec on another CPU. */
	const bool is_copy = is_copy_of_parent(process);
	const struct mm_struct *mm = KREAD(task, mm);

	usage->flags |= USAGE_HAS_RSS;
	thread->rss_pages = mm ? task_rss_pages(task, mm) : 0;
	if (process->shares_memory || (process->info.flags & INFO_KERNEL))
		return;
	usage->rss_pages = thread->rss_pages;
	/* A copy's size includes its parent's pages. Its peak is decided at its exec or exit. */
	if (!is_copy)
		raise_peak(process, usage->rss_pages);
}

/*
 * Sends a living thread's counters, and returns whether they fitted. The caller must have seen the
 * task alive in the current RCU read section, so that the task cannot be freed meanwhile.
 */
__noinline int report_thread(struct thread *thread, __u64 now_ns)
{
	const __u64 token = thread ? lock_thread(thread) : 0;

	if (!token)
		return false;
	struct process *process = process_of(thread);

	check_for_missed_execs(thread, process, task_at(thread->address));
	struct wire_usage *record =
		process ? reserve_record_for(process, EVENT_THREAD_USAGE, sizeof(*record), now_ns) :
			  NULL;

	if (!record) {
		unlock_thread(thread, token);
		return false;
	}
	read_thread_usage(thread, now_ns, &record->thread);
	add_rss(thread, process, &record->thread);
	COPY_SELDOM(thread->reported, record->thread.counters);
	ring_submit(record);
	/*
	 * This comes after the CPU time is read. A later read of a file adds to that time, so the
	 * next sweep samples the thread again and sends that read.
	 */
	if (SETTING(files))
		send_rereads(thread->slot, process);
	if (!process->shares_memory)
		send_memory(process, thread->address, now_ns, 0);
	send_new_title(process);
	thread->sampled = true;
	if (process->needs_exec_info)
		control.sweep_stats.needs_exec_info = true;
	unlock_thread(thread, token);
	return true;
}
