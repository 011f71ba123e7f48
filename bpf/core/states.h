/*
 * With --states, sums the time that each thread spends in each scheduler state, and sends its
 * transitions between states in batches.
 */
#pragma once

#include "core/ring.h"

/*
 * When a thread leaves the scope, `muted` is set to 1. It still sends the batch that it was
 * filling. After that its transitions are numbered but not sent, so if it comes back user space
 * sees a gap.
 */
enum {
	MUTED_AND_SENT = 2
};

static __always_inline struct thread_states *find_states(__u64 address)
{
	return SETTING(states) ? bpf_map_lookup_elem(&states, &address) : NULL;
}

/* Sends the first `count` entries of the batch that begins at `first_sequence`. */
static __always_inline bool send_transitions(const struct thread_states *entry,
					     __u64 first_sequence, __u32 count,
					     enum ring_priority priority, __u64 now_ns)
{
	struct wire_transitions *record = ring_reserve(sizeof(*record), priority);

	if (!record)
		return false;
	record->header = (struct wire_header){ .kind = EVENT_TRANSITIONS, .time_ns = now_ns };
	record->id = entry->process;
	record->thread_start_ns = entry->start_ns;
	record->first_sequence = first_sequence;
	record->tid = entry->tid;
	record->count = count;
	COPY_SELDOM(record->entries, entry->log[first_sequence / TRANSITION_BATCH % 2]);
	COPY_SELDOM(record->ended_waits, entry->ended_waits[first_sequence / TRANSITION_BATCH % 2]);
	/*
	 * If the thread has overwritten this batch on another CPU meanwhile, it has also sent it.
	 */
	if (READ_ONCE(entry->sequence) - first_sequence >= 2ULL * TRANSITION_BATCH)
		record->count = 0;
	ring_submit(record);
	return true;
}

/* Counts as dropped the transitions from `first_sequence` on that were never sent. */
static __always_inline void count_unsent(const struct thread_states *entry, __u64 first_sequence,
					 __u64 sequence)
{
	const __u64 swept = READ_ONCE(entry->swept_sequence);

	if (swept < sequence && !entry->muted)
		count_drops(DROP_TRANSITIONS,
			    sequence - (swept > first_sequence ? swept : first_sequence));
}

/* Records a transition. The run queue's lock keeps two callers from doing so for one thread. */
static __always_inline void enter_state(struct thread_states *entry, enum thread_state state,
					__u64 now_ns)
{
	const __u64 sequence = entry->sequence;
	const __u64 left = entry->state;

	if ((entry->end_ns && now_ns > entry->end_ns) || left >= STATE_COUNT)
		return;
	if (now_ns < entry->since_ns)
		now_ns = entry->since_ns;
	/*
	 * `since_ns` is written first, so a concurrent reader may count too little but never too
	 * much.
	 */
	const __u64 spent_ns = now_ns - entry->since_ns;

	WRITE_ONCE(entry->since_ns, now_ns);
	WRITE_ONCE(entry->total_ns[left], entry->total_ns[left] + spent_ns);
	WRITE_ONCE(entry->state, state);
	/*
	 * The last batch is counted as dropped only now, because a flush could still have sent it.
	 */
	if (sequence % TRANSITION_BATCH == 0)
		count_unsent(entry, sequence - TRANSITION_BATCH, sequence);
	(&entry->log[0][0])[sequence % (2ULL * TRANSITION_BATCH)] =
		now_ns << WIRE_STATE_BITS | state;
	WRITE_ONCE(entry->sequence, sequence + 1);
	if ((sequence + 1) % TRANSITION_BATCH || entry->muted == MUTED_AND_SENT)
		return;
	if (send_transitions(entry, sequence + 1 - TRANSITION_BATCH, TRANSITION_BATCH,
			     priority_of(EVENT_TRANSITIONS), now_ns))
		WRITE_ONCE(entry->swept_sequence, sequence + 1);
	if (entry->muted)
		__sync_val_compare_and_swap(&entry->muted, 1, MUTED_AND_SENT);
}

/* Notes where a thread that has become runnable waits. */
static __always_inline void begin_queue_wait(struct thread_states *entry, __u64 address)
{
	const struct task_struct *task = task_at(address);
	const struct cfs_rq *queue = task_queue(task);

	entry->queue = address_of(queue);
	entry->throttled_clock_ns = throttled_clock_ns(queue);
	entry->queued_cpu = KREAD(task, thread_info.cpu);
}

/*
 * Sends the latest batch, full or not. User space ignores transitions that it gets twice. This has
 * the priority of a thread's final counters, because its sequence number is what reveals a gap.
 */
__noinline int flush_transitions(__u64 address, __u64 now_ns, int is_last_chance)
{
	struct thread_states *entry = find_states(address);

	if (!entry || entry->muted == MUTED_AND_SENT)
		return 0;
	const __u64 swept = READ_ONCE(entry->swept_sequence);
	const __u64 sequence = READ_ONCE(entry->sequence);
	const __u32 count = (sequence - 1) % TRANSITION_BATCH + 1;

	if (sequence == swept)
		return 0;
	/* The thread may have sent a later batch meanwhile. */
	if (send_transitions(entry, sequence - count, count, PRIORITY_LIFECYCLE, now_ns))
		__sync_val_compare_and_swap(&entry->swept_sequence, swept, sequence);
	else if (is_last_chance)
		count_unsent(entry, sequence - count, sequence);
	return 0;
}

struct state_times {
	__u64 ns[STATE_COUNT];
};

/* Reads the time in each state, up to now. Does nothing for a thread that has no states. */
__noinline int read_state_times(__u64 address, __u64 now_ns, struct state_times *times)
{
	const struct thread_states *entry = find_states(address);
	__u64 open_ns = 0;

	if (IS_NULL(entry) || IS_NULL(times))
		return 0;
	/* The totals are read before `since_ns`, which is the opposite of the order of writing. */
	for (__u32 state = 0; state < STATE_COUNT; state++)
		times->ns[state] = READ_ONCE(entry->total_ns[state]);
	const __u32 current = READ_ONCE(entry->state);
	const __u64 since_ns = READ_ONCE(entry->since_ns);
	const __u64 until_ns = entry->end_ns ?: now_ns;

	/*
	 * If the task is on a CPU but not recorded as running, the switch hook was skipped. Its
	 * time since the last transition is then left out here, and repair_arrival() divides it
	 * later.
	 */
	if (until_ns > since_ns && (current == STATE_RUNNING || !task_on_cpu(task_at(address))))
		open_ns = until_ns - since_ns;
	__u64 index = current;

	barrier_var(index);
	if (index < STATE_COUNT)
		times->ns[index] += open_ns;
	return 0;
}

static __always_inline enum thread_state present_state(const struct task_struct *task)
{
	const __u32 state = KREAD(task, __state);

	if (task_on_cpu(task))
		return STATE_RUNNING;
	if (!state || (state & (TASK_NEW | TASK_WAKING)))
		return STATE_RUNNABLE;
	return blocked_state(state, KREAD_BITS(task, frozen));
}

/* Starts recording the states of a thread that has just been tracked. */
__noinline int begin_states(const struct thread *thread, __u32 pid, __u64 since_ns)
{
	struct thread_states *entry;

	if (!thread)
		return 0;
	const __u64 address = thread->address;

	bpf_map_update_elem(&states, &address, &zeroed.states, BPF_ANY);
	entry = find_states(address);
	if (!entry) {
		count_drop(DROP_MAP_FULL);
		return 0;
	}
	entry->process = (struct process_id){ .start_ns = thread->process_start_ns, .pid = pid };
	entry->start_ns = thread->start_ns;
	entry->tid = thread->tid;
	entry->slot = thread->slot;
	entry->process_slot = thread->process_slot;
	entry->state = present_state(task_at(address));
	entry->log[0][0] = since_ns << WIRE_STATE_BITS | entry->state;
	entry->sequence = 1;
	begin_queue_wait(entry, address);
	/* The scheduler's hooks ignore the entry until this is set. */
	WRITE_ONCE(entry->since_ns, since_ns);
	return 0;
}
