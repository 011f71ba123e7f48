/*
 * This file draws a series as one line of characters. A series of states gets a symbol for each
 * state, and a series of numbers gets bars.
 */
#pragma once

#include "encode/output.h"
#include "model/series.h"

enum {
	CHART_COLUMN_LIMIT = 100
};

struct chart {
	const struct output *output;
	uint64_t start_ns;
	uint64_t end_ns;
	size_t columns;
};

/* Appends the chart to `line`, and a summary in words to `summary`. Returns 0 or -ENOMEM. */
int chart_draw(const struct chart *chart, const struct series *series, struct buffer *line,
	       struct buffer *summary);

/* Returns the symbol for a thread's state, which may be STATE_UNKNOWN. */
const char *chart_state_glyph(const struct output *output, uint32_t state);

/* Appends a number for people, in the units of its series. */
void chart_add_number(struct buffer *out, const struct series *series, long double number);
