/* The player decides which frame is shown as time passes, and which frames are kept. */
#pragma once

#include "top/screen.h"

struct player {
	struct screen *screen;
	uint64_t history_ns;
	uint64_t history_bytes;
	uint64_t shown_frame;
	uint64_t shown_ns; /* when `shown_frame` was first shown */
};

/* Call this after each new frame. It drops the oldest if the history is over either limit. */
void player_trim(struct player *player);

/* Returns whether more frames would push out those near the one that a replay is showing. */
bool player_is_full(const struct player *player);

/*
 * Unless the screen is paused, moves it to the newest frame or, in a replay, forward at the
 * recording's pace. Returns the time until it must be called again, or UINT64_MAX.
 */
uint64_t player_advance(struct player *player, uint64_t now_ns);
