#include "top/player.h"

enum {
	/* Dropping frames visits every node, so this fraction of them is dropped at once. */
	TRIM_FRACTION = 8
};

static bool is_over_limit(const struct player *player)
{
	const struct frame_history *history = player->screen->history;

	if (history->frames.count <= TREND_FRAMES)
		return false;
	const struct frame *kept = &history->frames.items[history->frames.count / TRIM_FRACTION];

	return history->size_bytes > player->history_bytes ||
	       vector_last(&history->frames)->offset_ns - kept->offset_ns > player->history_ns;
}

void player_trim(struct player *player)
{
	struct frame_history *history = player->screen->history;

	while (is_over_limit(player))
		frame_history_drop_before(history,
					  history->first + history->frames.count / TRIM_FRACTION);
}

bool player_is_full(const struct player *player)
{
	const struct frame_history *history = player->screen->history;

	return is_over_limit(player) &&
	       player->screen->query.frame < history->first + history->frames.count / 2;
}

uint64_t player_advance(struct player *player, uint64_t now_ns)
{
	struct screen *screen = player->screen;
	const struct frame_history *history = screen->history;
	const uint64_t last = next_frame_number(history) - 1;
	uint64_t *number = &screen->query.frame;

	*number = MIN(MAX(*number, history->first), last);
	if (!screen->is_paused && !screen->is_replay)
		*number = last;
	if (screen->is_paused || *number != player->shown_frame || !player->shown_ns)
		player->shown_ns = now_ns;
	player->shown_frame = *number;
	while (!screen->is_paused && *number < last) {
		const struct frame *next = frame_at(history, *number + 1);
		const uint64_t span_ns = next[-1].is_warming ? 0 : next->to_ns - next->from_ns;

		if (now_ns - player->shown_ns < span_ns)
			return span_ns - (now_ns - player->shown_ns);
		player->shown_frame = ++*number;
		player->shown_ns = now_ns;
	}
	return UINT64_MAX;
}
