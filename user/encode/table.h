/* Typed cells that come out as an aligned table, as CSV, or as Markdown. */
#pragma once

#include "base/measurement.h"
#include "base/units.h"
#include "encode/output.h"

enum {
	TABLE_COLUMN_LIMIT = 48
};

struct column {
	const char *heading;
	const char *key;      /* the heading in CSV */
	bool is_number;	      /* right-aligned */
	bool can_shrink;      /* cut first when the terminal is narrow */
	uint8_t drop_order;   /* if that is not enough, the highest go first; 0 never does */
	size_t piped_columns; /* if not 0, its greatest width where the output has no width */
};

struct table;

/* Copies the columns. Cells then follow row by row. Returns NULL if memory ran out. */
struct table *table_new(const struct output *output, enum format format,
			const struct column *columns, size_t column_count);

/* Arbitrary bytes. */
void table_text(struct table *table, struct bytes text, enum style style);
void table_string(struct table *table, const char *text);

/* Adds a short formatted cell. Anything beyond 127 bytes is dropped. */
void table_printf(struct table *table, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

/*
 * Adds a cell that tells its row from the others, such as a path. If it is too wide, it keeps its
 * end and the word in which it differs from the other keys in the table.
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

/* For people, in units, with ">=", "~" or why it is missing. In CSV, a plain number or nothing. */
void table_measurement(struct table *table, struct measurement measurement, enum unit unit);
void table_number(struct table *table, uint64_t value, enum unit unit);
/* With its sign, as a difference is shown. */
void table_signed(struct table *table, int64_t value, enum unit unit);
/* A percentage; in CSV without the sign. */
void table_share(struct table *table, uint64_t part, uint64_t whole);

/* Prints whatever is held back for alignment, and frees the table. Returns 0 or -ENOMEM. */
int table_finish(struct table *table);

/* A figure as the tables show it. */
struct label format_measurement(struct measurement measurement, enum unit unit);
