/* Keys for `top`. ncurses decodes the terminal's escape sequences, so this starts from its keys. */
#include "fuzz/recording/parts.h"
#include "recording/reader.h"
#include "top/frame_builder.h"
#include "top/player.h"

enum {
	FRAME_LIMIT = 20,
	NAMED_KEYS = PRESS_F0 + 12 - PRESS_UP + 1
};

static int stop_at_limit(void *context)
{
	const struct frame_builder *builder = context;

	return builder->history.frames.count < FRAME_LIMIT ? 0 : -ECANCELED;
}

/* The highest bytes stand for the keys that have names, such as the arrows. */
static uint32_t key_of(uint8_t byte)
{
	return byte > UINT8_MAX - NAMED_KEYS ? PRESS_UP + (uint32_t)(UINT8_MAX - byte) : byte;
}

/* The first two keys also choose the size of the screen. */
void press_keys(int recording_fd, struct bytes keys)
{
	CLEANUP(frame_builder_done) struct frame_builder builder = { 0 };
	const struct frame_builder_options options = { .on_frame = stop_at_limit,
						       .context = &builder };
	CLEANUP(screen_done)
	struct screen screen = { &builder.history, .query.sort = SORT_TREE, .is_replay = true,
				 .is_complete = true };
	CLEANUP(canvas_done) struct canvas canvas = { 0 };
	struct reader_summary summary;
	struct failure failure;

	require(frame_builder_init(&builder, &options) == 0, "out of memory");
	if (recording_read(recording_fd, frame_builder_sink(&builder), true, &summary, &failure) ==
	    0)
		frame_builder_finish(&builder);
	if (!builder.history.frames.count || keys.length < 2)
		return;
	canvas.columns = 1U + (uint8_t)keys.data[0];
	canvas.lines = 1U + (uint8_t)keys.data[1] % 64;
	for (size_t at = 0; at < keys.length; at++) {
		require(screen_draw(&screen, &canvas) == 0, "cannot draw");
		require_printable(buffer_bytes(&canvas.text));
		VECTOR_FOR_EACH(run, &canvas.runs)
			require(run->line < canvas.lines && run->column <= canvas.columns,
				"text is off the screen");
		if (keys.data[at])
			require(screen_press(&screen, key_of((uint8_t)keys.data[at])) == 0,
				"a key failed");
	}
}
