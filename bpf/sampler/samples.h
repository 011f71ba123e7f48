/*
 * The program that user space runs just before each sweep. It sends what each thread waits for, if
 * that has changed, and with --states the sums of its finished waits.
 */
#pragma once

#include "core/slots.h"
#include "core/wait_sums.h"
#include "sampler/peers.h"
#include "sampler/polls.h"

/* What user space was last told about the thread in one slot. */
struct last_sample {
	__u64 claim;
	__u64 switches;
	__u64 signature; /* of its wait, or 0 if it was awake */
};

ARRAY_MAP(last_samples, BPF_MAP_TYPE_ARRAY, struct last_sample, 1);

static __always_inline __u64 signature_of(const struct wire_wait *record)
{
	const struct wire_cause *cause = &record->cause;

	if (cause->reason == WAIT_NONE)
		return 0;
	return ((cause->number ^ record->sought ^ record->peer.start_ns) * 0x9e3779b97f4a7c15
		<< 8) +
	       ((__u64)cause->action << 4 | cause->reason);
}

/* Returns the CPU time and queue wait that the thread's own records would report now. */
static __always_inline __u64 awake_ns_of(const struct thread *thread,
					 const struct task_struct *task)
{
	const __u64 awake_ns = KREAD(task, se.sum_exec_runtime) +
			       READ_IF_BUILT(task, sched_info.run_delay) +
			       open_runqueue_wait_ns(task);

	return subtract_or_zero(awake_ns, base_value(thread, COUNTER_CPU_NS) +
						  base_value(thread, COUNTER_RUNQUEUE_NS));
}

/* Reads the thread's wait and sends it, unless it is the last one. Returns whether all is sent. */
__noinline int send_new_wait(const struct thread *thread, struct last_sample *last, __u32 state,
			     __u64 switches)
{
	if (IS_NULL(thread) || IS_NULL(last))
		return true;
	const __u64 address = thread->address;
	const __u64 now_ns = bpf_ktime_get_boot_ns();
	const struct task_struct *task = task_at(address);
	const struct process *process = process_of(thread);
	const __u32 slot = process ? (__u32)alloc_scratch() : NO_SCRATCH_SLOT;
	struct scratch *scratch = scratch_at(slot);
	struct wait_reading reading = { 0 };

	if (IS_NULL(scratch) || IS_NULL(process))
		return true;
	struct wire_wait *record = wait_record_in(scratch);

	begin_wait_record(scratch, EVENT_WAIT_SAMPLE, process, now_ns);
	if (state > STATE_RUNNABLE)
		read_wait(address, state, &reading);
	if (reading.cause.reason == WAIT_POLL && reading.call != WAIT_CALL_EPOLL)
		read_polled_file(address, &reading);
	record->cause = reading.cause;
	seek_peer(address, &reading, record);
	record->thread_start_ns = thread->start_ns;
	record->tid = thread->tid;
	record->slot = thread->slot;
	record->since_ns = last_ran_ns(task, now_ns);
	record->awake_ns = awake_ns_of(thread, task);
	const __u64 signature = signature_of(record);

	/* If the task has woken meanwhile, its registers may be those of another call. */
	if (signature && (task_on_cpu(task) || KREAD(task, nvcsw) != switches)) {
		scratch->busy = 0;
		return true;
	}
	if (signature == last->signature)
		scratch->busy = 0;
	else if (!send_named_wait(slot, address, &reading))
		return false;
	last->signature = signature;
	last->switches = switches;
	return true;
}

/*
 * Returns whether the ring is too full to go on. The thread is locked while its records are sent,
 * so that none comes after its last.
 */
__noinline int sample_thread_wait(__u32 slot)
{
	const __u32 index = slot - 1;
	struct thread *thread = thread_at(slot);
	struct last_sample *last = bpf_map_lookup_elem(&last_samples, &index);

	if (IS_NULL(thread) || IS_NULL(last))
		return false;
	const __u64 claim = READ_ONCE(thread->claim) & ~(__u64)CLAIM_BUSY;
	const __u64 address = READ_ONCE(thread->address);
	const struct task_struct *task = task_at(address);

	if (thread->outside || last->claim != claim)
		*last = (struct last_sample){ claim };
	const __u64 switches = KREAD(task, nvcsw);
	/* This is the whole cost of a thread that has slept, or has run, since the last sample. */
	const bool is_unchanged = KREAD(task, __state) ?
					  last->signature && switches == last->switches :
					  !last->signature;

	if (!claim || thread->outside || (is_unchanged && !SETTING(states)) ||
	    KREAD(task, exit_state) || !thread_is_at(thread, task) ||
	    __sync_val_compare_and_swap(&thread->claim, claim, claim | CLAIM_BUSY) != claim)
		return false;
	const bool is_full = (SETTING(states) &&
			      send_wait_sums(find_states(address), bpf_ktime_get_boot_ns())) ||
			     (!is_unchanged && !task_is_exiting(task) &&
			      !send_new_wait(thread, last, present_state(task), switches));

	unlock_thread(thread, claim);
	return is_full;
}

struct slot_walk {
	__u64 taken;
	__u32 word;
};

static long sample_next_slot(__u32 step, struct slot_walk *walk)
{
	const __u64 bit = take_lowest_bit(&walk->taken);

	if (!bit)
		return 1;
	control.sweep_stats.unfinished = sample_thread_wait(slot_of_bit(walk->word, bit)) != 0;
	/* Reading it again keeps the test, which clang 19 would drop and the verifier needs. */
	return READ_ONCE(control.sweep_stats.unfinished) != 0;
}

static long sample_word(__u32 word, void *unused)
{
	const __u64 *taken = bitmap_word(THREAD_TABLE, word);
	struct slot_walk walk = { taken ? *taken : 0, word };

	if (walk.taken)
		bpf_loop(SLOTS_PER_WORD, sample_next_slot, &walk, 0);
	return READ_ONCE(control.sweep_stats.unfinished) != 0;
}

/* Returns whether the ring filled, so that user space must drain it and run this again. */
SEC("raw_tp")
int sample_waits(const void *arguments)
{
	control.sweep_stats.unfinished = false;
	control.wake_sent = true;
	bpf_loop(bitmap_words(), sample_word, NULL, 0);
	return READ_ONCE(control.sweep_stats.unfinished) != 0;
}
