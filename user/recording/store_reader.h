/* Reads the files of a store as one recording. */
#pragma once

#include "base/failure.h"
#include "base/units.h"
#include "event/event.h"

struct store_query {
	const char *directory;
	struct instant since;
	struct instant until;
	bool keeps_going;
	bool is_quiet; /* It prints no warnings, because the store will be read again. */
};

/*
 * Turns instants that count from the store's start into wall-clock times. Pass the results to the
 * model too. It counts offsets from the first file that it sees, so an offset that is left in the
 * query forces store_read() to begin at the oldest file.
 */
int store_resolve_window(struct store_query *query, struct failure *failure);

/*
 * Sends the events of the files that overlap the window. For a time that the store does not cover,
 * it warns and sends an EVENT_GAP of no bytes. After a reboot, it shifts times and cgroup serial
 * numbers so that they continue those of the first boot.
 */
int store_read(const struct store_query *query, struct event_sink sink, struct failure *failure);
