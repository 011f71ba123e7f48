/* Where text for people goes, and what that place can show. */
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
	size_t columns; /* SIZE_MAX unless it is a terminal */
	bool has_colour;
	bool is_ascii; /* the locale is not UTF-8 */
};

/* Honours the locale, COLUMNS, NO_COLOR and TERM=dumb. */
struct output output_for(FILE *file);

static inline const char *output_glyph(const struct output *output, const char *unicode,
				       const char *ascii)
{
	return output->is_ascii ? ascii : unicode;
}

/* Writes text that is already printable, cut with an ellipsis. Returns the columns used. */
size_t output_fitted(const struct output *output, struct bytes text, size_t columns,
		     enum style style);

/* One line of arbitrary bytes, made printable and cut to fit. */
void output_line(const struct output *output, struct bytes text, enum style style);

/* The same for our own sentences, which are wrapped at spaces instead. */
void output_paragraph(const struct output *output, const char *text, enum style style);
