/* A recorder as one line of characters: a strip chart for an enum, a sparkline for a number. */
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

/* Appends the chart to `line`, and its figures in words to `summary`. Returns 0 or -ENOMEM. */
int chart_draw(const struct chart *chart, const struct series *series, struct buffer *line,
	       struct buffer *summary);

/* What stands for a thread's state; STATE_UNKNOWN too. */
const char *chart_state_glyph(const struct output *output, uint32_t state);

/* A number for people, in its recorder's units. */
void chart_add_number(struct buffer *out, const struct series *series, long double number);
