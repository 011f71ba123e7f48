/* A screenful of styled text that is safe to print, for a terminal, a pipe or a test. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

enum ink {
	INK_PLAIN,
	INK_BOLD,
	INK_DIM,
	INK_ACCENT,
	INK_GOOD,
	INK_WARNING,
	INK_BAD,
	INK_HEADING,
	INK_SORTED,
	INK_SELECTED,
	INK_ALARM,
	INK_COUNT,
};

struct stroke {
	size_t offset; /* in canvas->text */
	size_t length;
	size_t line;
	size_t column;
	enum ink ink;
};

/* Whatever falls outside it is cut. Either size can be SIZE_MAX. */
struct canvas {
	size_t columns;
	size_t lines;
	bool is_ascii;
	bool is_selected; /* the present line is all INK_SELECTED */
	size_t line;
	size_t column;
	struct buffer text; /* a line feed ends each line; `failed` covers the whole canvas */
	VECTOR(struct stroke) strokes;
};

void canvas_clear(struct canvas *canvas);
void canvas_done(struct canvas *canvas);

/* Both take arbitrary bytes. */
void canvas_text(struct canvas *canvas, enum ink ink, struct bytes text);
void canvas_printf(struct canvas *canvas, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);

/* Cut or padded to exactly that many columns. */
void canvas_field(struct canvas *canvas, enum ink ink, struct bytes text, size_t columns);

/* Over at most that many lines, each begun at the present column. Ends the last line. */
void canvas_wrap(struct canvas *canvas, enum ink ink, struct bytes text, size_t lines);

void canvas_pad(struct canvas *canvas, enum ink ink, size_t to_column);
void canvas_end_line(struct canvas *canvas);
void canvas_skip_to_line(struct canvas *canvas, size_t line);

/* One cell of a sparkline: blank for zero, full at `most`. */
void canvas_level(struct canvas *canvas, enum ink ink, uint64_t value, uint64_t most);

/* The width to lay out for, which an endless canvas needs too. */
static inline size_t canvas_width(const struct canvas *canvas)
{
	return canvas->columns == SIZE_MAX ? 132 : canvas->columns;
}

static inline const char *canvas_glyph(const struct canvas *canvas, const char *unicode,
				       const char *ascii)
{
	return canvas->is_ascii ? ascii : unicode;
}
