/* This file writes rows of typed cells as an aligned table, as CSV, or as Markdown. */
#pragma once

#include "base/measurement.h"
#include "base/units.h"
#include "encode/output.h"

enum {
	TABLE_COLUMN_LIMIT = 56
};

/*
 * If a table is too wide for the terminal, the columns that can shrink do so first. If that is not
 * enough, whole columns are dropped.
 */
struct column {
	const char *heading;
	/* CSV uses this as the heading. */
	const char *key;
	/* Numbers are aligned to the right. */
	bool is_number;
	bool can_shrink;
	/* The column with the highest number is dropped first. A column with 0 is never dropped. */
	uint8_t drop_order;
	/* Unless this is 0, it limits the width in a pipe or file, where nothing else does. */
	size_t piped_width;
};

struct table;

/*
 * Begins a table with a copy of the columns. The caller then adds the cells from left to right, row
 * by row. Returns NULL if memory ran out.
 */
struct table *table_new(const struct output *output, enum format format,
			const struct column *columns, size_t column_count);

/* These two add a cell of arbitrary bytes, escaped as the format requires. */
void table_text(struct table *table, struct bytes text, enum style style);
void table_string(struct table *table, const char *text);

/* Adds a short formatted cell. Anything beyond 127 bytes is dropped. */
void table_printf(struct table *table, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

/*
 * Adds a key: a cell that identifies its row, such as a path. If it is too wide, it keeps its end
 * and the word in which it differs from the other keys in the table.
 */
void table_key(struct table *table, struct bytes key);

/*
 * The three parts of a cell, each of arbitrary bytes. If the cell is too wide, `after` is cut
 * first, and then `key` as in table_key(). A cell without a key simply loses its end.
 */
struct cell_parts {
	struct buffer before;
	struct buffer key;
	struct buffer after;
};

/* Appends the cell for `item` to empty parts. It must give the same cell every time. */
typedef void cell_writer(const void *context, uint32_t item, struct cell_parts *parts);

/*
 * Adds a cell that can be very long, such as a whole command. The table keeps no copy of a long
 * cell, and calls `write` again when it needs the text, so `context` must last until
 * table_finish(). All such cells in a table share one function and context. This is not for CSV,
 * which quotes a cell as a whole.
 */
void table_long_cell(struct table *table, cell_writer *write, const void *context, uint32_t item);

/*
 * Adds a value as format_measurement() writes it. In CSV the cell is a plain number, or is empty if
 * there is no value.
 */
void table_measurement(struct table *table, struct measurement measurement, enum unit unit);
void table_number(struct table *table, uint64_t value, enum unit unit);
/* Adds a difference, with "+" or "-" in front. CSV leaves out the "+". */
void table_signed(struct table *table, int64_t value, enum unit unit);
/* Adds `part` as a percentage of `whole`. CSV leaves out the percent sign. */
void table_share(struct table *table, uint64_t part, uint64_t whole);

/*
 * Prints an aligned table, whose widths are known only now, and frees the table. Returns 0 or
 * -ENOMEM.
 */
int table_finish(struct table *table);

/*
 * Formats a value in its unit, with ">=" before a lower bound, "~" before an estimate and "*" after
 * a stale value. A missing value becomes a word that says why it is missing.
 */
struct label format_measurement(struct measurement measurement, enum unit unit);
