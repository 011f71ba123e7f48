/*
 * Finds out which pages the processes in scope share, so that the footprint counts each page once.
 * The kernel's counters cannot tell, so this reads /proc/PID/smaps_rollup. That walks the page
 * tables, so it is done only for large forks and shared mappings, on another thread, and within a
 * budget of CPU time.
 */
#pragma once

#include "base/background.h"
#include "base/hash.h"
#include "event/event.h"

struct sharing_round;

/* A zeroed structure is ready for use. */
struct sharing {
	struct hash_set members; /* the living processes that are large enough to matter */
	struct background reader;
	struct sharing_round *round; /* what `reader` is reading, or NULL */
	uint64_t read_ns;	     /* when the latest round began */
	uint64_t debt_ns; /* the CPU time of rounds, less what the time since has earned */
	uint64_t checked_ns;
};

/* Give this every event about a process. Returns 0 or -ENOMEM. */
int sharing_notice(struct sharing *sharing, const struct event *event);

/*
 * Call this after the samples of a sweep, and before its EVENT_SWEEP. It starts a round of readings
 * if one is due, and sends an EVENT_MEMORY for each reading that is ready. Returns 0 or a negative
 * errno.
 */
int sharing_measure(struct sharing *sharing, struct event_sink sink, uint64_t now_ns);

void sharing_done(struct sharing *sharing);
