/*
 * The end of a thread and of a process. A process that user space has heard of always gets its
 * whole cost, however late; one that it never heard of goes to its cgroup's spill total.
 */
#pragma once

#include "core/readings.h"
#include "core/references.h"
#include "core/roster.h"

static __always_inline bool claim_end(struct process *process)
{
	return !__sync_val_compare_and_swap(&process->ended, 0, 1);
}

static __always_inline void note_status(struct process *process, const struct task_struct *task)
{
	const __u32 status = task_wait_status(task);

	process->outcome.wait_status = status;
	/* The OOM killer also marks tasks that were leaving anyway; those keep their own status. */
	if (status == SIGKILL && PEEK(task, signal, oom_mm))
		process->outcome.flags |= WIRE_EXIT_OOM;
}

static __always_inline bool is_outside(const struct process *process)
{
	return process->subject.flags & WIRE_SUBJECT_OUTSIDE;
}

static __always_inline struct wire_spill *spill_of(__u64 cgroup)
{
	const __u64 elsewhere = WIRE_SPILL_ELSEWHERE;

	bpf_map_update_elem(&spill, &cgroup, &blank.spill, BPF_NOEXIST);
	return bpf_map_lookup_elem(&spill, &cgroup) ?: bpf_map_lookup_elem(&spill, &elsewhere);
}

struct spill_walk {
	const struct process *process;
	struct wire_spill *total;
};

static long spill_counter(__u64 counter, struct spill_walk *walk)
{
	if (counter >= WIRE_COUNTERS)
		return 1;
	__sync_fetch_and_add(&walk->total->counters[counter], walk->process->rest[counter]);
	return 0;
}

static __always_inline void spill_process(const struct process *process)
{
	struct wire_spill *total = spill_of(process->subject.cgroup);
	struct spill_walk walk = { process };
	const __u32 status = process->outcome.wait_status;

	if (!total) {
		count_fault(WIRE_FAULT_UNSETTLED);
		return;
	}
	total->changed_ns = bpf_ktime_get_boot_ns();
	walk.total = total;
	FOR_EACH_COUNTER(spill_counter, &walk);
	__sync_fetch_and_add(&total->execs, process->subject.execs);
	if (status)
		__sync_fetch_and_add(status & 0x7f ? &total->signalled : &total->failures, 1);
	__sync_fetch_and_add(&total->oom_kills, process->outcome.flags & WIRE_EXIT_OOM);
	__sync_fetch_and_add(&total->processes, 1);
	/* User space takes out entries that have long been idle, and may have taken this one. */
	if (spill_of(process->subject.cgroup) != total)
		count_fault(WIRE_FAULT_UNSETTLED);
}

__noinline int send_rest(struct process *process, int closes, __u64 now_ns)
{
	if (!process)
		return false;
	struct wire_rest *record = reserve_about(process, WIRE_REST, sizeof(*record), now_ns);

	if (!record)
		return false;
	process->rest_pending = false;
	record->process.header.flags =
		(closes ? WIRE_REST_CLOSES : 0) | (process->is_short ? WIRE_REST_SHORT : 0);
	record->outcome = process->outcome;
	if (!closes || process->exit_announced)
		record->outcome.end_ns = 0;
	__builtin_memcpy(record->counters, process->rest, sizeof(record->counters));
	ring_submit(record);
	return true;
}

static __always_inline void unindex_process(struct process *process)
{
	const struct wire_id id = process->subject.id;

	if (process->indexed)
		bpf_map_delete_elem(&process_seats, &id);
	process->indexed = false;
}

/* Called by whoever dropped the last reference, and then by the sweep while it is held. */
__noinline int close_process(struct process *process)
{
	if (!process)
		return true;
	unindex_process(process);
	if (!send_rest(process, true, bpf_ktime_get_boot_ns())) {
		if (process->announced) {
			process->held = true;
			return false;
		}
		spill_process(process);
	}
	__builtin_memset(process->rest, 0, sizeof(process->rest));
	process->held = false;
	leave_seat(ROSTER_PROCESSES, process->seat);
	return true;
}

/* Fails if the process is closing, and now and then if another CPU is at it. */
static __always_inline bool hold_process(struct process *process)
{
	const __u32 references = FRESH(process->references);

	return references && __sync_val_compare_and_swap(&process->references, references,
							 references + 1) == references;
}

static __always_inline void release_process(struct process *process)
{
	if (__sync_fetch_and_sub(&process->references, 1) == 1)
		close_process(process);
}

/* The exit hook was skipped, or the last thread was not tracked. */
static __always_inline void end_late(struct process *process, const struct task_struct *task,
				     bool is_readable, __u64 now_ns)
{
	if (is_outside(process) || (is_readable && PEEK(task, signal, live.counter)) ||
	    !claim_end(process))
		return;
	process->outcome.flags |= WIRE_EXIT_LATE | WIRE_EXIT_PEAK_SHORT;
	if (is_readable)
		note_status(process, task);
	else
		process->outcome.flags |= WIRE_EXIT_NO_STATUS;
	process->outcome.end_ns = now_ns;
}

/* Drops the thread's reference. For most processes this one record closes them too. */
static __always_inline void send_final_reading(struct process *process, const struct thread *thread,
					       struct wire_thread *reading, __u64 now_ns)
{
	/* Before the record has its place, so that it follows those of the other threads. */
	const bool is_last = FRESH(process->references) == 1;
	struct wire_reading *record = reserve_about(process, WIRE_READING, sizeof(*record), now_ns);

	if (!record) {
		keep_as_rest(process, thread, reading);
		release_process(process);
		return;
	}
	const bool closes = is_last && process->exit_announced && !FRESH(process->has_rest) &&
			    __sync_val_compare_and_swap(&process->references, 1, 0) == 1;

	record->thread = *reading;
	record->thread.flags |= WIRE_READING_FINAL | (closes ? WIRE_READING_CLOSES : 0);
	ring_submit(record);
	if (!closes) {
		release_process(process);
		return;
	}
	unindex_process(process);
	leave_seat(ROSTER_PROCESSES, process->seat);
}

/* The task is gone, and its address in other use. */
static __always_inline void fall_back_on_reported(const struct thread *thread,
						  struct wire_thread *reading)
{
	__builtin_memcpy(reading->counters, thread->reported, sizeof(reading->counters));
	if (!thread->outside)
		reading->counters[WIRE_CPU_NS] += growth(thread->exit_cpu_ns - base_cpu_ns(thread),
							 thread->reported[WIRE_CPU_NS]);
	reading->name[0] = '\0';
	reading->flags |= WIRE_READING_SHORT;
}

/* The address may already lead to a later task's entry, which then has the states as well. */
__noinline int unindex_thread(__u64 address, __u32 own_seat, __u64 now_ns)
{
	__u32 *seat = bpf_map_lookup_elem(&thread_seats, &address);

	if (!seat || __sync_val_compare_and_swap(seat, own_seat, 0) != own_seat)
		return 0;
	if (settings.states) {
		flush_transitions(address, now_ns, true);
		bpf_map_delete_elem(&states, &address);
	}
	/* If its bucket is busy, the next task at this address takes the entry over. */
	if (bpf_map_delete_elem(&thread_seats, &address))
		*seat = own_seat;
	return 0;
}

/*
 * Books the final counters of a dead thread, if `token` still claims its entry. They are read
 * before the claim is taken: a claim that then succeeds proves that the free hook had not yet run.
 */
__noinline int settle_thread(struct thread *thread, __u64 token)
{
	struct wire_thread reading = { 0 };

	if (!thread || !token || (token & CLAIM_BUSY))
		return false;
	const __u64 now_ns = bpf_ktime_get_boot_ns();
	const __u64 address = FRESH(thread->address);
	const struct task_struct *task = task_at(address);

	take_reading(thread, now_ns, &reading);
	const bool is_readable = thread_is_at(thread, task);

	if (__sync_val_compare_and_swap(&thread->claim, token, 0) != token)
		return false;
	struct process *process = process_of(thread);

	unindex_thread(address, thread->seat, now_ns);
	if (process) {
		if (!is_readable) {
			count_fault(WIRE_FAULT_UNSETTLED);
			fall_back_on_reported(thread, &reading);
			process->is_short = true;
		} else {
			check_for_missed_execs(thread, process, task);
		}
		if (!process->ended && process->references == 1)
			end_late(process, task, is_readable, now_ns);
		send_final_reading(process, thread, &reading, now_ns);
	}
	drop_kept_task(thread->seat);
	leave_seat(ROSTER_THREADS, thread->seat);
	return true;
}
