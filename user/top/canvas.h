/*
 * A canvas is a screenful of styled text that is safe to print. A terminal, a pipe or a test can
 * show it.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

enum attribute {
	ATTR_PLAIN,
	ATTR_BOLD,
	ATTR_DIM,
	ATTR_ACCENT,
	ATTR_GOOD,
	ATTR_WARNING,
	ATTR_BAD,
	ATTR_HEADING,
	ATTR_SORTED,
	ATTR_SELECTED,
	ATTR_ALARM,
	ATTR_COUNT,
};

/* A run is a piece of one line that has one attribute. */
struct text_run {
	size_t offset; /* in canvas->text */
	size_t length;
	size_t line;
	size_t column;
	enum attribute attr;
};

/* Text that falls outside the canvas is cut. Either size can be SIZE_MAX, for no limit. */
struct canvas {
	size_t columns;
	size_t lines;
	bool is_ascii;
	bool is_selected; /* the whole of the present line gets ATTR_SELECTED */
	size_t line;
	size_t column;
	struct buffer text; /* a line feed ends each line; `failed` covers the whole canvas */
	VECTOR(struct text_run) runs;
};

void canvas_clear(struct canvas *canvas);
void canvas_done(struct canvas *canvas);

/* Both accept arbitrary bytes, and escape those that are not printable. */
void canvas_text(struct canvas *canvas, enum attribute attr, struct bytes text);
void canvas_printf(struct canvas *canvas, enum attribute attr, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Draws the text, cut or padded to exactly that many columns. */
void canvas_field(struct canvas *canvas, enum attribute attr, struct bytes text, size_t columns);

/*
 * Wraps the text over at most that many lines, each starting at the present column, and ends the
 * last of them.
 */
void canvas_wrap(struct canvas *canvas, enum attribute attr, struct bytes text, size_t lines);

void canvas_pad(struct canvas *canvas, enum attribute attr, size_t to_column);
void canvas_end_line(struct canvas *canvas);
void canvas_skip_to_line(struct canvas *canvas, size_t line);

/* Draws one cell of a bar graph, which is blank for zero and full at `most`. */
void canvas_bar_cell(struct canvas *canvas, enum attribute attr, uint64_t value, uint64_t most);

/* Returns the width to lay out for, which a canvas of unlimited width needs too. */
static inline size_t canvas_width(const struct canvas *canvas)
{
	return canvas->columns == SIZE_MAX ? 132 : canvas->columns;
}

static inline const char *canvas_glyph(const struct canvas *canvas, const char *unicode,
				       const char *ascii)
{
	return canvas->is_ascii ? ascii : unicode;
}
