/*
 * The end of a thread and of a process. A process that user space has heard of always gets its
 * whole cost, however late; one that it never heard of goes to its cgroup's spill total.
 */
#pragma once

#include "readings.h"
#include "roster.h"

static __always_inline bool claim_end(struct process *process)
{
	return !__sync_val_compare_and_swap(&process->ended, 0, 1);
}

static __always_inline void note_status(struct process *process, const struct task_struct *task)
{
	const __u32 status = task_wait_status(task);

	process->outcome.wait_status = status;
	/* The OOM killer also marks tasks that were leaving anyway; those keep their own status. */
	if (status == SIGKILL && BPF_CORE_READ(task, signal, oom_mm))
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

static __always_inline void spill_process(const struct process *process)
{
	struct wire_spill *total = spill_of(process->subject.cgroup);
	const __u32 status = process->outcome.wait_status;

	if (!total) {
		count_fault(WIRE_FAULT_UNSETTLED);
		return;
	}
	for (__u32 counter = 0; counter < WIRE_COUNTERS; counter++)
		__sync_fetch_and_add(&total->counters[counter], process->rest[counter]);
	__sync_fetch_and_add(&total->execs, process->subject.execs);
	if (status)
		__sync_fetch_and_add(status & 0x7f ? &total->signalled : &total->failures, 1);
	__sync_fetch_and_add(&total->oom_kills, process->outcome.flags & WIRE_EXIT_OOM);
	__sync_fetch_and_add(&total->processes, 1);
}

static __always_inline bool send_rest(struct process *process, bool closes, __u64 now_ns)
{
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

/* Called once, by whoever settled the last thread, and then by the sweep while it is held. */
__noinline int close_process(__u64 start_ns, __u32 pid)
{
	const struct wire_id id = { .start_ns = start_ns, .pid = pid };
	struct process *process = bpf_map_lookup_elem(&processes, &id);

	if (!process)
		return true;
	if (!send_rest(process, true, bpf_ktime_get_boot_ns())) {
		if (process->announced) {
			process->held = true;
			return false;
		}
		spill_process(process);
	}
	bpf_map_delete_elem(&processes, &id);
	return true;
}

/* The exit hook was skipped, or the last thread was not tracked. */
static __always_inline void end_late(struct process *process, const struct task_struct *task,
				     bool is_readable, __u64 now_ns)
{
	if (is_outside(process) || (is_readable && BPF_CORE_READ(task, signal, live.counter)) ||
	    !claim_end(process))
		return;
	process->outcome.flags |= WIRE_EXIT_LATE | WIRE_EXIT_PEAK_SHORT;
	if (is_readable)
		note_status(process, task);
	else
		process->outcome.flags |= WIRE_EXIT_NO_STATUS;
	process->outcome.end_ns = now_ns;
}

/* Returns whether the record also closed the process, as it does for most. */
static __always_inline bool send_final_reading(struct process *process, const struct thread *thread,
					       const struct wire_thread *reading, __u64 now_ns)
{
	const bool closes =
		FRESH(process->references) == 1 && process->exit_announced && !process->has_rest;
	struct wire_reading *record = reserve_about(process, WIRE_READING, sizeof(*record), now_ns);

	if (!record) {
		keep_as_rest(process, thread, reading);
		return false;
	}
	record->thread = *reading;
	record->thread.flags |= WIRE_READING_FINAL | (closes ? WIRE_READING_CLOSES : 0);
	ring_submit(record);
	return closes;
}

/*
 * Books the final counters of a dead thread, if `token` still claims its entry. They are read
 * before the claim is taken: a claim that then succeeds proves that the free hook had not yet run.
 */
__noinline int settle_thread(__u64 address, __u64 token)
{
	const struct task_struct *task = (const void *)address;
	struct thread *thread = bpf_map_lookup_elem(&threads, &address);
	const __u64 now_ns = bpf_ktime_get_boot_ns();
	struct wire_thread reading;
	struct process *process;

	if (!thread || !token || (token & CLAIM_BUSY))
		return false;
	take_reading(thread, address, now_ns, &reading);
	const bool is_readable = thread_is_at(thread, task);

	if (__sync_val_compare_and_swap(&thread->claim, token, 0) != token)
		return false;
	const struct wire_id id = thread->process;

	process = bpf_map_lookup_elem(&processes, &id);
	if (!is_readable || !process)
		count_fault(WIRE_FAULT_UNSETTLED);
	if (process) {
		if (!is_readable) {
			__builtin_memcpy(reading.counters, thread->reported,
					 sizeof(reading.counters));
			if (!thread->outside)
				reading.counters[WIRE_CPU_NS] +=
					growth(thread->exit_cpu_ns - thread->base[WIRE_CPU_NS],
					       thread->reported[WIRE_CPU_NS]);
			reading.name[0] = '\0';
			reading.flags |= WIRE_READING_SHORT;
			process->is_short = true;
		}
		if (!process->ended && process->references == 1)
			end_late(process, task, is_readable, now_ns);
		if (settings.states)
			flush_transitions(address, now_ns, true);
		if (send_final_reading(process, thread, &reading, now_ns))
			bpf_map_delete_elem(&processes, &id);
		else if (__sync_fetch_and_sub(&process->references, 1) == 1)
			close_process(id.start_ns, id.pid);
	}
	if (settings.states)
		bpf_map_delete_elem(&states, &address);
	leave_seat(thread->seat);
	bpf_map_delete_elem(&threads, &address);
	return true;
}
