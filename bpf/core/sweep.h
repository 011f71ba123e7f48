/*
 * The sweep, which user space runs at each interval. It sends the counters of living threads, and
 * finalizes dead ones that no hook has finalized. It visits the slots that are in use and not the
 * host's tasks, so its cost follows the size of the scope.
 */
#pragma once

#include "core/finalize.h"

struct sweep {
	__u64 now_ns;
	__u32 epoch;
	__u32 flags;
};

/*
 * Returns whether the thread has anything new to report since its last sample. Inlined, this would
 * take the sweep past the verifier's limit on the stack.
 */
__noinline int has_changed(const struct thread *thread, __u64 address)
{
	if (IS_NULL(thread))
		return false;
	const struct task_struct *task = task_at(address);
	const __u64 cpu_ns = KREAD(task, se.sum_exec_runtime) - base_value(thread, COUNTER_CPU_NS);

	if (!thread->sampled || SETTING(states) || cpu_ns != thread->reported[COUNTER_CPU_NS])
		return true;
	if (task_is_queued(task))
		return true;
	if (!thread->leader)
		return false;
	/*
	 * The RSS of a process that never runs can still fall, when the kernel reclaims its pages.
	 */
	const struct mm_struct *mm = KREAD(task, mm);

	return mm && task_rss_pages(task, mm) != thread->rss_pages;
}

static __always_inline bool stop_if_ring_is_full(void)
{
	control.sweep_stats.unfinished = !ring_has_room(PRIORITY_BULK);
	return control.sweep_stats.unfinished;
}

static __always_inline int sample_thread(struct thread *thread, __u64 address,
					 const struct sweep *sweep)
{
	if (thread->sweep_epoch == sweep->epoch || !has_changed(thread, address))
		return 0;
	if (stop_if_ring_is_full())
		return 1;
	thread->sweep_epoch = sweep->epoch;
	report_thread(thread, sweep->now_ns);
	if (SETTING(states))
		flush_transitions(address, sweep->now_ns, false);
	return 0;
}

/*
 * Sends the list of a thread that has left the scope. It may have read a file during the move, and
 * it is not sampled any more.
 */
static __always_inline void send_last_rereads(struct thread *thread)
{
	const __u64 token = lock_thread(thread);

	if (!token)
		return;
	send_rereads(thread->slot, process_of(thread));
	unlock_thread(thread, token);
}

/* Finalizes, samples or just counts one thread. Returns whether the ring is too full to go on. */
__noinline int sweep_thread(__u32 slot, const struct sweep *sweep)
{
	struct thread *thread = thread_at(slot);

	if (IS_NULL(thread) || IS_NULL(sweep))
		return 0;
	const __u64 token = READ_ONCE(thread->claim);
	const __u64 address = READ_ONCE(thread->address);
	const struct task_struct *task = task_at(address);

	if (token && (task_is_dead(task) || !thread_is_at(thread, task))) {
		if (stop_if_ring_is_full())
			return 1;
		finalize_thread(thread, token, sweep->now_ns);
		return 0;
	}
	control.sweep_stats.threads++;
	if (SETTING(cgroups) && SETTING(files) && thread->outside)
		send_last_rereads(thread);
	if (!token || thread->outside)
		return 0;
	if (task_is_exiting(task)) {
		control.sweep_stats.dying_threads++;
		/*
		 * A task in this state may already be waiting to be freed, so it is not safe to
		 * read.
		 */
		if (KREAD(task, exit_state))
			return 0;
	} else {
		control.sweep_stats.living_threads++;
	}
	return sweep->flags & WIRE_SWEEP_SAMPLE ? sample_thread(thread, address, sweep) : 0;
}

/*
 * Sends the process's records that did not fit earlier. Returns whether the ring is too full to go
 * on.
 */
__noinline int sweep_process(__u32 slot, const struct sweep *sweep)
{
	struct process *process = process_at(slot);

	if (IS_NULL(process) || IS_NULL(sweep))
		return 0;
	if (process->close_pending) {
		if (stop_if_ring_is_full())
			return 1;
		if (close_process(process))
			return 0;
	} else if (process->must_send_unreported && process->references) {
		if (stop_if_ring_is_full())
			return 1;
		/*
		 * The reference keeps another CPU from closing the process while this record is
		 * made.
		 */
		if (process_get(process)) {
			send_unreported(process, false, sweep->now_ns);
			process_put(process);
		}
	}
	control.sweep_stats.processes++;
	return 0;
}

struct word_walk {
	const struct sweep *sweep;
	__u64 taken;
	enum slot_table table;
	__u32 word;
};

static long sweep_next_slot(__u32 step, struct word_walk *walk)
{
	const __u64 bit = take_lowest_bit(&walk->taken);
	const __u32 slot = slot_of_bit(walk->word, bit);

	if (!bit)
		return 1;
	int result = walk->table == THREAD_TABLE ? sweep_thread(slot, walk->sweep) :
						   sweep_process(slot, walk->sweep);

	/* clang 19 sees that both return 0 or 1 and drops the test, which the verifier needs. */
	barrier_var(result);
	return result != 0;
}

/* Sweeps the slots that one word of the bitmap stands for. */
static long sweep_word(__u32 step, struct sweep *sweep)
{
	const enum slot_table table = step / bitmap_words();
	const __u32 word = step % bitmap_words();
	const __u64 *taken = bitmap_word(table, word);
	struct word_walk walk = { sweep, taken ? *taken : 0, table, word };

	if (walk.taken)
		bpf_loop(SLOTS_PER_WORD, sweep_next_slot, &walk, 0);
	return control.sweep_stats.unfinished != 0;
}

static __always_inline int sweep_tables(void)
{
	struct sweep sweep = { bpf_ktime_get_boot_ns(), control.sweep_epoch, control.sweep_flags };
	struct wire_header *marker;

	bpf_loop((sweep.flags & WIRE_SWEEP_PROCESSES ? SLOT_TABLES : 1) * bitmap_words(),
		 sweep_word, &sweep, 0);
	if (control.sweep_stats.unfinished || !(sweep.flags & WIRE_SWEEP_SAMPLE))
		return 0;
	/*
	 * This record goes through the ring so that it arrives after all the samples of this sweep.
	 */
	marker = ring_reserve(sizeof(*marker), priority_of(EVENT_SWEEP));
	if (!marker) {
		control.sweep_stats.unfinished = true;
		return 0;
	}
	*marker = (struct wire_header){ .kind = EVENT_SWEEP, .time_ns = sweep.now_ns };
	ring_submit(marker);
	return 0;
}
