/* Which frame is shown as time passes, and which frames are kept. */
#pragma once

#include "top/screen.h"

struct player {
	struct screen *screen;
	uint64_t history_ns;
	uint64_t history_bytes;
	uint64_t shown_frame;
	uint64_t shown_ns; /* since when */
};

/* After each new frame: forgets the oldest ones if the history is over either limit. */
void player_trim(struct player *player);

/* Whether more frames would push out those near the one that a replay is showing. */
bool player_is_full(const struct player *player);

/*
 * Moves the screen on, unless it is paused: live, to the newest frame; in a replay, at the
 * recording's pace. Returns how long until it must be called again, or UINT64_MAX.
 */
uint64_t player_advance(struct player *player, uint64_t now_ns);
