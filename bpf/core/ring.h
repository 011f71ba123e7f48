/*
 * Puts records into the ring buffer, if their priority allows, and wakes the reader when it fills.
 */
#pragma once

#include "core/find.h"

/* The reader is woken once this many sixteenths of the ring are full. */
#define WAKE_SIXTEENTHS 4

static __always_inline enum ring_priority priority_of(enum event_kind kind)
{
#define RETURN_PRIORITY(NAME, name, id, priority, reason)                                          \
	if (kind == EVENT_##NAME)                                                                  \
		return priority;
	RING_EVENTS(RETURN_PRIORITY)
	return PRIORITY_OPTIONAL;
}

static __always_inline enum drop_reason drop_reason_of(enum event_kind kind)
{
#define RETURN_REASON(NAME, name, id, priority, reason)                                            \
	if (kind == EVENT_##NAME)                                                                  \
		return reason;
	RING_EVENTS(RETURN_REASON)
	return DROP_RING_FULL;
}

static __always_inline bool ring_has_room(enum ring_priority priority)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < SETTING(ring_bytes) / 16 * priority;
}

/* Wakes the reader, unless that has been done, and returns whether this priority has room. */
__noinline int filling_ring_admits(enum ring_priority priority)
{
	void *wakeup_record =
		READ_ONCE(control.wake_sent) ? NULL : bpf_ringbuf_reserve(&ring, 1, 0);

	if (wakeup_record) {
		control.wake_sent = 1;
		bpf_ringbuf_discard(wakeup_record, BPF_RB_FORCE_WAKEUP);
	}
	return ring_has_room(priority);
}

/*
 * Returns whether there is room for this priority. A wake-up costs five times as much as a hook, so
 * the reader drains the ring on a timer, and is woken only once the ring starts to fill.
 */
static __always_inline bool ring_admits(enum ring_priority priority)
{
	return ring_has_room(WAKE_SIXTEENTHS) || filling_ring_admits(priority);
}

static __always_inline void *ring_reserve(__u64 size_bytes, enum ring_priority priority)
{
	return ring_admits(priority) ? bpf_ringbuf_reserve(&ring, size_bytes, 0) : NULL;
}

static __always_inline void ring_submit(void *record)
{
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

static __always_inline bool ring_output(void *record, __u64 size_bytes, enum ring_priority priority)
{
	return ring_admits(priority) &&
	       !bpf_ringbuf_output(&ring, record, size_bytes, BPF_RB_NO_WAKEUP);
}

HOT_FUNCTION int fill_process_record(struct wire_process *record, enum event_kind kind,
				     const struct process *process, __u64 time_ns)
{
	if (IS_NULL(record) || IS_NULL(process))
		return 0;
	record->header = (struct wire_header){ .kind = kind, .time_ns = time_ns };
	record->info = process->info;
	return 0;
}

/*
 * Reserves a record about a process and fills in its process info, or counts a drop and returns
 * NULL. The caller fills in the rest and calls ring_submit(). Any such record tells user space that
 * the process exists.
 */
static __always_inline void *reserve_record_for(struct process *process, enum event_kind kind,
						__u64 size_bytes, __u64 time_ns)
{
	struct wire_process *record = ring_reserve(size_bytes, priority_of(kind));

	if (!record) {
		count_drop(drop_reason_of(kind));
		return NULL;
	}
	fill_process_record(record, kind, process, time_ns);
	process->is_known_to_user_space = true;
	return record;
}

/* Tells user space of a process that was born, was already running, or has moved. */
static __always_inline void report_process(struct process *process, __u64 time_ns)
{
	struct wire_process *record =
		reserve_record_for(process, EVENT_PROCESS, sizeof(*record), time_ns);

	if (record)
		ring_submit(record);
}
