/* What the threads waited for while they slept and, with --states, who had their CPU. */
#pragma once

#include "base/text.h"
#include "base/vector.h"
#include "event/event.h"
#include "shared/waits.h"

#define CULPRIT_OUTSIDE "(outside)"

/* One wait of one thread, or the sum of several that have the same reason, object and peer. */
struct wait {
	struct process_id process;
	struct process_id peer; /* it held the object or ended the wait; pid 0 if not known */
	struct text *object;	/* NULL if there is none */
	struct text *peer_name; /* set only if the peer may be outside the capture */
	uint64_t since_ns;	/* when the latest of them began, perhaps before the capture */
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t time_ns; /* how much of the time between those two it waited */
	uint32_t tid;
	uint8_t reason; /* an enum wait_reason */
	uint8_t action; /* an enum wait_action */
};

/* What the model needs to divide one thread's sleep among its waits. */
struct thread_waits {
	struct wait *current; /* as of the latest sample; NULL if the thread was awake */
	uint64_t divided_until_ns;
	uint64_t divided_ns; /* the value of sleep_clock_ns() up to which its sleep is divided */
	uint64_t awake_ns;   /* its CPU time and queue wait when it was last read */
	size_t last_span;    /* its latest entry in `spans`, counted from 1 */
};

/* After model_finish() these are in order of process, thread and time. */
struct wait_list {
	struct wait *items;
	size_t count;
	size_t capacity;
};

/* All times are clipped to the window. */
struct wait_log {
	struct wait_list totals; /* with MODEL_KEEP_WAIT_TOTALS, one for each thread and cause */
	struct wait_list spans;	 /* with MODEL_KEEP_WAIT_SPANS, all but those with ACTION_UNSEEN */
	struct wait_list contention; /* like `totals`, but by process; the peer ran instead */
	/* These hold each entry's index plus one, until model_finish(). */
	struct hash_set total_numbers;
	struct hash_set contention_numbers;
};

struct wait_range {
	const struct wait *first;
	const struct wait *end;
};

/* Returns the entries of one process. */
struct wait_range waits_of(const struct wait_list *list, struct process_id process);

/* Sums the totals of one reason for a process or, unless `tid` is 0, for one of its threads. */
uint64_t sum_waits(const struct wait_log *log, struct process_id process, uint32_t tid,
		   enum wait_reason reason);

const char *wait_reason_name(enum wait_reason reason);

/* Returns NULL for ACTION_NONE. */
const char *wait_action_name(enum wait_action action);

/* Returns whether the two have the same reason, action, object and peer. */
bool waits_have_same_cause(const struct wait *a, const struct wait *b);
