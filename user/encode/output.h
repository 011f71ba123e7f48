/*
 * This file describes the terminal, pipe or file that text for people goes to, and writes lines
 * that fit it.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_MARKDOWN
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD
};

struct output {
	FILE *file;
	/* This is SIZE_MAX if the width is unlimited, as in a pipe. */
	size_t columns;
	bool has_colour;
	/* This is set if the locale is not UTF-8. */
	bool is_ascii;
};

/*
 * Finds out what `file` can show, taking the locale, COLUMNS, NO_COLOR and TERM=dumb into account.
 */
struct output output_for(FILE *file);

static inline const char *output_glyph(const struct output *output, const char *unicode,
				       const char *ascii)
{
	return output->is_ascii ? ascii : unicode;
}

/*
 * Writes text that is already printable. If it is wider than `columns`, it is cut and ends in an
 * ellipsis. Returns the number of columns used.
 */
size_t output_fitted(const struct output *output, struct bytes text, size_t columns,
		     enum style style);

/* Writes arbitrary bytes as one printable line, cut to the width of the output. */
void output_line(const struct output *output, struct bytes text, enum style style);

/* Removes from `rest` the words that fit in that many columns, and returns them. */
struct bytes output_take_line(struct bytes *rest, size_t columns);

/* Like output_line(), but wraps a long text at spaces instead of cutting it. */
void output_paragraph(const struct output *output, const char *text, enum style style);
