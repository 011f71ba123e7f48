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
};

/*
 * Turns instants that count from the store's start into wall-clock times. Give the model those too:
 * it counts from the first file that it sees, so an offset makes the reader begin at the oldest.
 */
int store_resolve_window(struct store_query *query, struct failure *failure);

/*
 * Opens only the files that overlap the window. Where the store has nothing, it warns and
 * sends an EVENT_GAP of no bytes. After a reboot, times and identities are moved on so that they
 * continue the first boot's clock.
 */
int store_read(const struct store_query *query, struct event_sink sink, struct failure *failure);
