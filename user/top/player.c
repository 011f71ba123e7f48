#include "top/player.h"

enum {
	/* Each trim is a pass over all that is kept, so it takes this fraction at once. */
	TRIM_FRACTION = 8
};

static bool is_over_limit(const struct player *player)
{
	const struct reel *reel = player->screen->reel;

	if (reel->frames.count <= SPARK_FRAMES)
		return false;
	const struct frame *kept = &reel->frames.items[reel->frames.count / TRIM_FRACTION];

	return reel->size_bytes > player->history_bytes ||
	       vector_last(&reel->frames)->offset_ns - kept->offset_ns > player->history_ns;
}

void player_trim(struct player *player)
{
	struct reel *reel = player->screen->reel;

	while (is_over_limit(player))
		reel_drop_before(reel, reel->first + reel->frames.count / TRIM_FRACTION);
}

bool player_is_full(const struct player *player)
{
	const struct reel *reel = player->screen->reel;

	return is_over_limit(player) &&
	       player->screen->query.frame < reel->first + reel->frames.count / 2;
}

uint64_t player_advance(struct player *player, uint64_t now_ns)
{
	struct screen *screen = player->screen;
	const struct reel *reel = screen->reel;
	const uint64_t last = reel_end(reel) - 1;
	uint64_t *number = &screen->query.frame;

	*number = MIN(MAX(*number, reel->first), last);
	if (!screen->is_paused && !screen->is_replay)
		*number = last;
	if (screen->is_paused || *number != player->shown_frame || !player->shown_ns)
		player->shown_ns = now_ns;
	player->shown_frame = *number;
	while (!screen->is_paused && *number < last) {
		const struct frame *next = reel_frame(reel, *number + 1);
		const uint64_t span_ns = next[-1].is_warming ? 0 : next->to_ns - next->from_ns;

		if (now_ns - player->shown_ns < span_ns)
			return span_ns - (now_ns - player->shown_ns);
		player->shown_frame = ++*number;
		player->shown_ns = now_ns;
	}
	return UINT64_MAX;
}
