/* Putting records in the ring buffer: who may fill how much of it, and when the reader wakes. */
#pragma once

#include "core/find.h"

/* Sixteenths of the ring that a kind of record may fill, so that bulk cannot crowd out the rest. */
enum ring_priority {
	PRIORITY_WAKE = 4,
	PRIORITY_MARKS = 5, /* any process can send these, so they yield to all else */
	PRIORITY_BULK = 8,  /* samples and seeds, which are sent again, and state transitions */
	PRIORITY_FRAGMENT = 12,
	PRIORITY_LIFECYCLE = 15,
	PRIORITY_NAMES = 16, /* cgroup paths, which nothing can recover */
};

static __always_inline bool ring_has_room(enum ring_priority priority)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.ring_bytes / 16 * priority;
}

/* A wake-up costs five times a hook, so the reader drains on a timer until the ring fills. */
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

static __always_inline bool ring_admits(enum ring_priority priority)
{
	return ring_has_room(PRIORITY_WAKE) || filling_ring_admits(priority);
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

static __always_inline void fill_process_record(struct wire_process *record, enum wire_kind kind,
						const struct process *process, __u64 time_ns)
{
	record->header = (struct wire_header){ .kind = kind, .time_ns = time_ns };
	record->info = process->info;
}

/* Any record about a process introduces it, so the first that fits makes it a row. */
static __always_inline void *reserve_about(struct process *process, enum wire_kind kind,
					   __u64 size_bytes, __u64 time_ns)
{
	struct wire_process *record =
		ring_reserve(size_bytes, kind == WIRE_MARK ? PRIORITY_MARKS : PRIORITY_LIFECYCLE);

	if (!record) {
		count_drop(kind == WIRE_MARK ? WIRE_DROP_MARKS : WIRE_DROP_RING_FULL);
		return NULL;
	}
	fill_process_record(record, kind, process, time_ns);
	process->is_reported = true;
	return record;
}

static __always_inline void report_process(struct process *process, __u64 time_ns)
{
	struct wire_process *record =
		reserve_about(process, WIRE_PROCESS, sizeof(*record), time_ns);

	if (record)
		ring_submit(record);
}
