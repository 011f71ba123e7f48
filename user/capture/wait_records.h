/* Turns the records of waits into events, and keeps what later records and searches need. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "event/event.h"
#include "shared/waits.h"

/* A sampled wait whose peer must be found among the open files of other processes. */
struct sought_wait {
	struct process_info info;
	struct process_id holder; /* the latest that was found */
	uint64_t thread_start_ns;
	uint64_t key;
	uint32_t tid;
	uint32_t locker_tgid;
	bool is_lock;
	bool is_due; /* it is new, or its holder has exited */
};

/* What is kept for one slot of the kernel's thread table. */
struct slot_waits {
	struct sought_wait *sought;
	char *sum_names[WIRE_WAIT_SUMS];
};

enum {
	HOLDER_PID_BITS = 1 << 15
};

/* A zeroed one is ready. */
struct wait_records {
	VECTOR(struct slot_waits) slots;
	struct buffer object;
	bool has_due_search;
	/* These have a bit for each pid, modulo their size. */
	uint8_t holder_pids[HOLDER_PID_BITS / 8];
	uint8_t exited_holder_pids[HOLDER_PID_BITS / 8];
};

/*
 * Fills in the event from the record. Returns 1, or 0 if the record makes no event, or -ENOMEM. The
 * event's texts last until the next call.
 */
int translate_wait(struct wait_records *records, const struct wire_wait *record,
		   struct event *event);

/* Notes a holder, so that its exit calls for a new search. */
void wait_records_note_holder(struct wait_records *records, uint32_t pid);
void wait_records_note_exit(struct wait_records *records, uint32_t pid);

/* Marks as due the waits whose holder may have exited, or all that have a holder. */
void wait_records_mark_due(struct wait_records *records, bool marks_all_held);
void wait_records_done(struct wait_records *records);
