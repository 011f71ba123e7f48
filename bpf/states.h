/* Each thread's scheduler state: time per state, summed here, and a log of the transitions. */
#pragma once

#include "ring.h"

static __always_inline struct thread_states *find_states(__u64 address)
{
	return settings.states ? bpf_map_lookup_elem(&states, &address) : NULL;
}

/* Sends the first `count` entries of the batch that begins at `first_sequence`. */
static __always_inline bool send_transitions(const struct thread_states *entry,
					     __u64 first_sequence, __u32 count, __u64 now_ns)
{
	struct wire_transitions *record = ring_reserve(sizeof(*record), SHARE_BULK);

	if (!record)
		return false;
	record->header = (struct wire_header){ .kind = WIRE_TRANSITIONS, .time_ns = now_ns };
	record->id = entry->process;
	record->thread_start_ns = entry->start_ns;
	record->first_sequence = first_sequence;
	record->tid = entry->tid;
	record->count = count;
	__builtin_memcpy(record->entries, entry->log[first_sequence / WIRE_TRANSITION_BATCH % 2],
			 sizeof(record->entries));
	/* The thread ran on elsewhere and lapped this copy; it has sent the batch itself. */
	if (FRESH(entry->sequence) - first_sequence >= 2ULL * WIRE_TRANSITION_BATCH)
		record->count = 0;
	ring_submit(record);
	return true;
}

/* The run queue's lock serialises the callers for any one thread. */
static __always_inline void enter_state(struct thread_states *entry, enum wire_state state,
					__u64 now_ns)
{
	const __u64 sequence = entry->sequence;
	const __u64 left = entry->state;

	if (entry->end_ns || left >= WIRE_STATES)
		return;
	if (now_ns < entry->since_ns)
		now_ns = entry->since_ns;
	/* `since_ns` moves first, so a reader in between counts too little and never too much. */
	const __u64 spent_ns = now_ns - entry->since_ns;

	FRESH(entry->since_ns) = now_ns;
	FRESH(entry->total_ns[left]) += spent_ns;
	FRESH(entry->state) = state;
	if (entry->muted)
		return;
	(&entry->log[0][0])[sequence % (2ULL * WIRE_TRANSITION_BATCH)] =
		now_ns << WIRE_STATE_BITS | state;
	FRESH(entry->sequence) = sequence + 1;
	if ((sequence + 1) % WIRE_TRANSITION_BATCH == 0 &&
	    !send_transitions(entry, sequence + 1 - WIRE_TRANSITION_BATCH, WIRE_TRANSITION_BATCH,
			      now_ns))
		count_faults(WIRE_FAULT_TRANSITIONS, WIRE_TRANSITION_BATCH);
}

/* Sends the batch that is still filling. User space drops the entries that it gets twice. */
__noinline int flush_transitions(__u64 address, __u64 now_ns, int is_last_chance)
{
	struct thread_states *entry = find_states(address);

	if (!entry)
		return 0;
	const __u64 sequence = FRESH(entry->sequence);
	const __u32 count = sequence % WIRE_TRANSITION_BATCH;

	if (!count || sequence == entry->swept_sequence)
		return 0;
	if (send_transitions(entry, sequence - count, count, now_ns))
		entry->swept_sequence = sequence;
	else if (is_last_chance)
		count_faults(WIRE_FAULT_TRANSITIONS, count);
	return 0;
}

static __always_inline void read_state_times(__u64 address, __u64 now_ns, __u64 *times_ns)
{
	const struct thread_states *entry = find_states(address);
	__u64 open_ns = 0;
	__u32 current = WIRE_STATES;

	/* Totals first, then the open stretch: the opposite order to the writer's. */
	for (__u32 state = 0; state < WIRE_STATES; state++)
		times_ns[state] = entry ? FRESH(entry->total_ns[state]) : 0;
	if (!entry)
		return;
	current = FRESH(entry->state);
	const __u64 since_ns = FRESH(entry->since_ns);
	const __u64 until_ns = entry->end_ns ?: now_ns;

	if (until_ns > since_ns)
		open_ns = until_ns - since_ns;
	/* Branch-free, or the verifier would walk every caller once for each state. */
	for (__u32 state = 0; state < WIRE_STATES; state++)
		times_ns[state] += open_ns * ((1U << (current & 7)) >> state & 1);
}

static __always_inline enum wire_state present_state(const struct task_struct *task)
{
	const __u32 state = BPF_CORE_READ(task, __state);

	if (task_on_cpu(task))
		return WIRE_RUNNING;
	if (!state || (state & TASK_NEW))
		return WIRE_RUNNABLE;
	return blocked_state(state, BPF_CORE_READ_BITFIELD_PROBED(task, frozen));
}

__noinline int begin_states(__u64 address, __u64 since_ns)
{
	const struct thread *thread = bpf_map_lookup_elem(&threads, &address);
	struct thread_states *entry;

	if (!thread)
		return 0;
	bpf_map_update_elem(&states, &address, &blank.states, BPF_ANY);
	entry = find_states(address);
	if (!entry) {
		count_fault(WIRE_FAULT_MAP_FULL);
		return 0;
	}
	entry->process = thread->process;
	entry->start_ns = thread->start_ns;
	entry->tid = thread->tid;
	entry->state = present_state((const void *)address);
	entry->log[0][0] = since_ns << WIRE_STATE_BITS | entry->state;
	entry->sequence = 1;
	/* The scheduler hooks leave an entry alone until this is set. */
	FRESH(entry->since_ns) = since_ns;
	return 0;
}
