/*
 * Names the users that a capture meets, because a recording may be read on another host. The name
 * service is asked on another thread, so a slow one delays names and not the capture.
 */
#pragma once

#include "base/hash.h"
#include "base/vector.h"
#include "event/event.h"

enum {
	/* Several run at once, so that one that hangs does not hold up the others. */
	USER_LOOKUPS = 8
};

/* Set `sink` in a zeroed one. It gets one EVENT_USER for each uid that has a name. */
struct user_namer {
	struct event_sink sink;
	struct hash_set seen_uids;
	const void *last_seen; /* the item of `seen_uids` that the last look-up found, or NULL */
	VECTOR(uint32_t) waiting_uids;
	struct user_lookup *lookups[USER_LOOKUPS]; /* each is running, or NULL */
	uint64_t waited_until_ns;
	uint64_t slow_lookups; /* that took over a second */
};

/*
 * Call this before each event about a process. It waits briefly for the name of a new uid, so that
 * a healthy name service names the user first. Both return 0, -ENOMEM or the sink's error.
 */
int user_namer_notice(struct user_namer *namer, uint32_t uid, uint64_t time_ns);

/* Sends the names that have arrived since, and waits at most that long for the rest. */
int user_namer_collect(struct user_namer *namer, uint64_t timeout_ns, uint64_t time_ns);

void user_namer_done(struct user_namer *namer);
