/*
 * Finalizes dead threads, and closes a process after its last thread. To finalize a thread
 * is to read its final counters, send them, and free its slot in the thread table. A process first
 * exits, and is closed later, when its last record has been sent and its own slot is freed.
 *
 * The callers are the hook that runs when the kernel frees a task (exiting.h), and the sweep
 * over all slots that user space runs at each interval (sweep.h).
 *
 * Once user space knows of a process, its whole cost is always sent, however late. If none of its
 * records ever fitted in the ring, its cost is added to a sum for its cgroup, the lost totals.
 */
#pragma once

#include "core/index.h"
#include "core/references.h"
#include "core/slots.h"
#include "core/usage.h"

/* Returns true for exactly one caller, which then records the process's exit. */
static __always_inline bool is_first_to_record_exit(struct process *process)
{
	return !__sync_val_compare_and_swap(&process->ended, 0, 1);
}

static __always_inline void note_status(struct process *process, const struct task_struct *task)
{
	const __u32 status = task_wait_status(task);

	process->exit_info.wait_status = status;
	/*
	 * The OOM killer also marks tasks that were exiting anyway, so the status is checked too.
	 */
	if (status == SIGKILL && KREAD(task, signal, oom_mm))
		process->exit_info.flags |= EXIT_OOM;
}

/* Returns whether the process has moved out of the cgroups that are being watched. */
static __always_inline bool is_outside(const struct process *process)
{
	return process->info.flags & INFO_OUTSIDE;
}

/* Returns the cgroup's lost totals, or the shared entry if the table is full. */
static __always_inline struct wire_lost_totals *lost_totals_of(__u64 cgroup)
{
	const __u64 elsewhere = WIRE_LOST_ELSEWHERE;

	bpf_map_update_elem(&lost_totals, &cgroup, &zeroed.lost_totals, BPF_NOEXIST);
	return bpf_map_lookup_elem(&lost_totals, &cgroup) ?:
		       bpf_map_lookup_elem(&lost_totals, &elsewhere);
}

struct lost_walk {
	const struct process_extras *extras;
	struct wire_lost_totals *entry;
};

/* Adds one counter to the lost totals. FOR_EACH_COUNTER() calls it until it returns 1. */
static long add_lost_counter(__u64 counter, struct lost_walk *walk)
{
	if (counter >= KEPT_COUNTERS)
		return 1;
	__sync_fetch_and_add(&walk->entry->totals.counters.value[counter],
			     walk->extras->unreported[counter]);
	return 0;
}

/* Adds a process that user space never learned of to its cgroup's lost totals. */
static __always_inline void add_to_lost_totals(const struct process *process,
					       const struct process_extras *extras)
{
	struct wire_lost_totals *entry = lost_totals_of(process->info.cgroup);
	struct lost_walk walk = { extras };
	const __u32 status = process->exit_info.wait_status;

	if (!entry) {
		count_drop(DROP_NOT_FINALIZED);
		return;
	}
	entry->changed_ns = bpf_ktime_get_boot_ns();
	walk.entry = entry;
	FOR_EACH_COUNTER(add_lost_counter, &walk);
	__sync_fetch_and_add(&entry->totals.execs, process->info.execs);
	if (status)
		__sync_fetch_and_add(
			status & 0x7f ? &entry->totals.signalled : &entry->totals.failures, 1);
	__sync_fetch_and_add(&entry->totals.oom_kills, process->exit_info.flags & EXIT_OOM);
	__sync_fetch_and_add(&entry->totals.processes, 1);
	/*
	 * User space removes entries that have long been idle, and may just have removed this one.
	 */
	if (lost_totals_of(process->info.cgroup) != entry)
		count_drop(DROP_NOT_FINALIZED);
}

/*
 * Sends the counters and exit info that did not fit in the ring earlier. Returns whether they
 * fitted now.
 */
__noinline int send_unreported(struct process *process, int is_last_record, __u64 now_ns)
{
	const struct process_extras *extras = process ? extras_of(process) : NULL;

	if (!extras)
		return false;
	struct wire_unreported *record =
		reserve_record_for(process, EVENT_UNREPORTED, sizeof(*record), now_ns);

	if (!record)
		return false;
	process->must_send_unreported = false;
	record->process.header.flags = (is_last_record ? UNREPORTED_CLOSES : 0) |
				       (process->is_incomplete ? UNREPORTED_INCOMPLETE : 0);
	record->exit_info = process->exit_info;
	if (!is_last_record || process->exit_is_reported)
		record->exit_info.end_ns = 0;
	/* The record can have more counters than the tables keep. The others are zero. */
	COPY_SELDOM(record->counters, &zeroed);
	bpf_probe_read_kernel(record->counters, sizeof(extras->unreported), extras->unreported);
	ring_submit(record);
	return true;
}

/*
 * Deletes the entry that leads from the process's identity to its slot. The slot stays in use.
 * If this were inlined, `id` would make finalize_thread()'s stack too large for older kernels.
 */
__noinline int unindex_process(struct process *process)
{
	if (!process || !process->indexed)
		return 0;
	const struct process_id id = process->info.id;

	bpf_map_delete_elem(&process_slots, &id);
	process->indexed = false;
	return 0;
}

/*
 * Sends the process's last record and frees its slot. Whoever drops the last reference calls this.
 * If the record does not fit and user space knows the process, this returns false, and the sweep
 * calls it again later.
 */
__noinline int close_process(struct process *process)
{
	struct process_extras *extras = process ? extras_of(process) : NULL;

	if (!extras)
		return true;
	unindex_process(process);
	if (!send_unreported(process, true, bpf_ktime_get_boot_ns())) {
		if (process->is_known_to_user_space) {
			process->close_pending = true;
			return false;
		}
		add_to_lost_totals(process, extras);
	}
	COPY_SELDOM(extras->unreported, &zeroed);
	process->close_pending = false;
	free_slot(PROCESS_TABLE, process->slot);
	return true;
}

/*
 * Takes a reference. This fails if the process is closing, or if another CPU changes the count at
 * the same moment.
 */
static __always_inline bool process_get(struct process *process)
{
	const __u32 references = READ_ONCE(process->references);

	return references && __sync_val_compare_and_swap(&process->references, references,
							 references + 1) == references;
}

static __always_inline void process_put(struct process *process)
{
	if (__sync_fetch_and_sub(&process->references, 1) == 1)
		close_process(process);
}

/*
 * Records the exit of a process whose exit was not recorded, because the exit hook was skipped or
 * its last thread was not tracked. Its peak of memory is then only a lower bound.
 */
static __always_inline void record_missed_exit(struct process *process,
					       const struct task_struct *task,
					       bool task_still_exists, __u64 now_ns)
{
	if (is_outside(process) || (task_still_exists && KREAD(task, signal, live.counter)) ||
	    !is_first_to_record_exit(process))
		return;
	process->exit_info.flags |= EXIT_LATE | EXIT_PEAK_INCOMPLETE;
	if (task_still_exists)
		note_status(process, task);
	else
		process->exit_info.flags |= EXIT_NO_STATUS;
	process->exit_info.end_ns = now_ns;
}

/*
 * Sends a thread's final counters and drops its reference to the process. For most processes this
 * one record also says that the process is closed.
 */
static __always_inline void send_final_usage(struct process *process, const struct thread *thread,
					     struct wire_thread *usage, __u64 now_ns)
{
	/*
	 * The count is read before the record is reserved. If it is 1, the records of all other
	 * threads are in the ring already, so this one comes last.
	 */
	const bool is_last = READ_ONCE(process->references) == 1;
	struct wire_usage *record =
		reserve_record_for(process, EVENT_THREAD_USAGE, sizeof(*record), now_ns);

	if (!record) {
		add_to_unreported(process, thread, usage);
		process_put(process);
		return;
	}
	const bool is_last_record = is_last && process->exit_is_reported &&
				    !READ_ONCE(process->has_unreported) &&
				    __sync_val_compare_and_swap(&process->references, 1, 0) == 1;

	/* The assignment is a hundred instructions to verify. */
	if (FAVOURS_FAST_HOOKS)
		record->thread = *usage;
	else
		bpf_probe_read_kernel(&record->thread, sizeof(*usage), usage);
	record->thread.flags |= USAGE_FINAL | (is_last_record ? USAGE_CLOSES : 0);
	ring_submit(record);
	if (!is_last_record) {
		process_put(process);
		return;
	}
	unindex_process(process);
	free_slot(PROCESS_TABLE, process->slot);
}

/* Fills `usage` for a task whose memory has been reused, from what is still known of it. */
static __always_inline void estimate_final_usage(const struct thread *thread,
						 struct wire_thread *usage)
{
	bpf_probe_read_kernel(usage->counters, sizeof(thread->reported), thread->reported);
	if (!thread->outside)
		usage->counters[COUNTER_CPU_NS] += subtract_or_zero(
			exit_cpu_ns(thread->slot) - base_value(thread, COUNTER_CPU_NS),
			thread->reported[COUNTER_CPU_NS]);
	usage->name[0] = '\0';
	usage->flags |= USAGE_INCOMPLETE;
}

/*
 * Finalizes a dead thread, and returns whether this call did so. Several programs may try at once.
 *
 * `token` is the value that the caller read from thread->claim, a number that is unique to the
 * thread. Only the caller that swaps it for zero goes on. The counters are read before that swap.
 * The free hook would have cleared the claim, so if the swap succeeds the task had not been freed.
 * The exception is a kernel that skipped the free hook, which the start time reveals.
 *
 * `recent_ns` is a time from a moment ago, or 0. Records that share it take less room in a
 * recording.
 */
__noinline int finalize_thread(struct thread *thread, __u64 token, __u64 recent_ns)
{
	struct wire_thread usage = { 0 };

	if (!thread || !token || (token & CLAIM_BUSY))
		return false;
	const __u64 end_ns = READ_ONCE(thread->end_ns);
	const __u64 now_ns = end_ns && recent_ns > end_ns && !SETTING(states) ?
				     recent_ns :
				     bpf_ktime_get_boot_ns();
	const __u64 address = READ_ONCE(thread->address);
	const struct task_struct *task = task_at(address);

	read_thread_usage(thread, now_ns, &usage);
	const bool task_still_exists = thread_is_at(thread, task);

	if (__sync_val_compare_and_swap(&thread->claim, token, 0) != token)
		return false;
	unindex_thread(address, thread->slot, now_ns);
	struct process *process = process_of(thread);

	if (process) {
		if (!task_still_exists) {
			count_drop(DROP_NOT_FINALIZED);
			estimate_final_usage(thread, &usage);
			process->is_incomplete = true;
		} else {
			check_for_missed_execs(thread, process, task);
		}
		if (SETTING(files))
			send_rereads(thread->slot, process);
		if (!process->ended && process->references == 1)
			record_missed_exit(process, task, task_still_exists, now_ns);
		send_final_usage(process, thread, &usage, now_ns);
	}
	release_final_counters(thread->slot);
	free_slot(THREAD_TABLE, thread->slot);
	return true;
}
