#include "encode/table.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/paths.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "base/vector.h"
#include "encode/escape.h"
#include "encode/shorten.h"

enum {
	GAP_WIDTH = 2,
	/* Columns shrink to this width, then some are dropped, and then the rest shrink further. */
	READABLE_WIDTH = 24,
	LEAST_WIDTH = 4,
	LONGEST_COPIED_BYTES = 512
};

/*
 * A cell that needs more than its stored text. Either it has a key, which is the part that
 * identifies its row (see table_key()), or its text was too long to copy, or both.
 */
struct special_cell {
	size_t text_at;	 /* This is the offset of its text in `cells`. */
	uint32_t key_at; /* This counts from the start of its text. */
	uint32_t key_length;
	uint32_t item;	 /* This is the number that `write` is called with. */
	bool is_omitted; /* Its text in `cells` is empty, and `write` gives the real one. */
};

struct table {
	struct output output;
	enum format format;
	struct column columns[TABLE_COLUMN_LIMIT];
	/* A dropped column has a width of 0. */
	size_t widths[TABLE_COLUMN_LIMIT];
	size_t column_count;
	size_t next_column;
	/*
	 * An aligned table stores every cell here, as a style byte, the text and a NUL. CSV and
	 * Markdown store only the current row.
	 */
	struct buffer cells;
	VECTOR(struct special_cell) specials;
	cell_writer *write;
	const void *write_context;
	struct cell_parts parts;
	/* The rest is used while printing. */
	/* For each special cell, how long a suffix its key shares with another key. */
	size_t *shared_bytes;
	uint32_t next_special;
	struct buffer rewritten;
	struct buffer shortened;
};

/* Appends what precedes a cell's text, which is its style or a separator. */
static void begin_cell(struct table *table, enum style style)
{
	if (table->format == FORMAT_TABLE)
		buffer_add_char(&table->cells, (char)style);
	else if (table->format == FORMAT_MARKDOWN)
		buffer_add_string(&table->cells, table->next_column ? " " : "| ");
	else if (table->next_column)
		buffer_add_char(&table->cells, ',');
}

/*
 * Ends the cell whose text begins at `text_at`. An aligned table widens the column to fit it. The
 * other formats print the row if this cell completes it.
 */
static void end_cell(struct table *table, size_t text_at)
{
	struct buffer *cells = &table->cells;
	size_t *width = &table->widths[table->next_column];

	table->next_column = (table->next_column + 1) % table->column_count;
	if (cells->failed)
		return;
	if (table->format == FORMAT_TABLE) {
		const size_t used = utf8_width(
			(struct bytes){ cells->data + text_at, cells->length - text_at });

		*width = MAX(*width, used);
		buffer_add_char(cells, '\0');
		return;
	}
	if (table->format == FORMAT_MARKDOWN)
		buffer_add_string(cells, " |");
	if (!table->next_column) {
		(void)fprintf(table->output.file, "%s\n", buffer_string(cells));
		cells->length = 0;
	}
}

/* Adds a cell of ptally's own text, which needs no escaping. */
static void add_plain(struct table *table, const char *text, enum style style)
{
	begin_cell(table, style);
	const size_t text_at = table->cells.length;

	buffer_add_string(&table->cells, text);
	end_cell(table, text_at);
}

static void add_escaped(const struct table *table, struct buffer *out, struct bytes text)
{
	if (table->format == FORMAT_CSV)
		escape_csv(out, text);
	else if (table->format == FORMAT_MARKDOWN)
		escape_markdown(out, text);
	else
		buffer_add_printable(out, text, table->output.is_ascii);
}

void table_text(struct table *table, struct bytes text, enum style style)
{
	begin_cell(table, style);
	const size_t text_at = table->cells.length;

	add_escaped(table, &table->cells, text);
	end_cell(table, text_at);
}

static void remember_special(struct table *table, struct special_cell special)
{
	if (table->format == FORMAT_TABLE && (special.key_length || special.is_omitted))
		table->cells.failed |= vector_push(&table->specials, special) < 0;
}

void table_key(struct table *table, struct bytes key)
{
	begin_cell(table, STYLE_PLAIN);
	struct special_cell special = { .text_at = table->cells.length };

	add_escaped(table, &table->cells, key);
	special.key_length = (uint32_t)(table->cells.length - special.text_at);
	remember_special(table, special);
	end_cell(table, special.text_at);
}

/* Appends the escaped text of a long cell to `out`, and returns where its key lies. */
static struct special_cell write_long_cell(struct table *table, uint32_t item, struct buffer *out)
{
	struct special_cell special = { .text_at = out->length, .item = item };
	struct cell_parts *parts = &table->parts;

	parts->before.length = parts->key.length = parts->after.length = 0;
	table->write(table->write_context, item, parts);
	add_escaped(table, out, buffer_bytes(&parts->before));
	special.key_at = (uint32_t)(out->length - special.text_at);
	add_escaped(table, out, buffer_bytes(&parts->key));
	special.key_length = (uint32_t)(out->length - special.text_at) - special.key_at;
	add_escaped(table, out, buffer_bytes(&parts->after));
	table->cells.failed |=
		out->failed || parts->before.failed || parts->key.failed || parts->after.failed;
	return special;
}

void table_long_cell(struct table *table, cell_writer *write, const void *context, uint32_t item)
{
	table->write = write;
	table->write_context = context;
	begin_cell(table, STYLE_PLAIN);
	struct special_cell special = write_long_cell(table, item, &table->cells);

	end_cell(table, special.text_at);
	special.is_omitted = table->cells.length > special.text_at + LONGEST_COPIED_BYTES;
	if (special.is_omitted) {
		table->cells.length = special.text_at;
		buffer_add_char(&table->cells, '\0');
	}
	remember_special(table, special);
}

void table_string(struct table *table, const char *text)
{
	table_text(table, bytes_of(text), STYLE_PLAIN);
}

void table_printf(struct table *table, enum style style, const char *format, ...)
{
	char text[128];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	table_text(table, bytes_of(text), style);
}

struct table *table_new(const struct output *output, enum format format,
			const struct column *columns, size_t column_count)
{
	struct table *table = column_count <= TABLE_COLUMN_LIMIT ? calloc(1, sizeof(*table)) : NULL;

	if (!table)
		return NULL;
	table->output = *output;
	table->format = format;
	table->column_count = column_count;
	memcpy(table->columns, columns, column_count * sizeof(*columns));
	for (size_t at = 0; at < column_count; at++)
		add_plain(table, format == FORMAT_CSV ? columns[at].key : columns[at].heading,
			  STYLE_BOLD);
	for (size_t at = 0; format == FORMAT_MARKDOWN && at < column_count; at++)
		add_plain(table, columns[at].is_number ? "--:" : "---", STYLE_PLAIN);
	return table;
}

struct label format_measurement(struct measurement measurement, enum unit unit)
{
	static const char *const missing_labels[] = { [MEASUREMENT_WARMING_UP] = "warming",
						      [MEASUREMENT_PERMISSION_DENIED] = "denied",
						      [MEASUREMENT_UNSUPPORTED] = "n/a",
						      [MEASUREMENT_UNAVAILABLE] = "-" };
	struct label label;

	if (!measurement_has_value(measurement))
		(void)snprintf(label.text, sizeof(label.text), "%s",
			       missing_labels[measurement.state]);
	else
		(void)snprintf(label.text, sizeof(label.text), "%s%.32s%s",
			       measurement.is_lower_bound ? ">=" :
			       measurement.is_estimate	  ? "~" :
							    "",
			       format_value(measurement.value, unit).text,
			       measurement.state == MEASUREMENT_STALE ? "*" : "");
	return label;
}

/* Formats a number for CSV, without a unit or separators. */
static struct label plain_number(uint64_t value, enum unit unit)
{
	struct label label;

	if (unit == UNIT_MILLIPERCENT)
		(void)snprintf(label.text, sizeof(label.text), "%.3f", (double)value / 1000);
	else
		(void)snprintf(label.text, sizeof(label.text), "%" PRIu64, value);
	return label;
}

void table_measurement(struct table *table, struct measurement measurement, enum unit unit)
{
	if (table->format != FORMAT_CSV)
		add_plain(table, format_measurement(measurement, unit).text,
			  measurement_has_value(measurement) && measurement.value ? STYLE_PLAIN :
										    STYLE_DIM);
	else if (measurement_has_value(measurement))
		add_plain(table, plain_number(measurement.value, unit).text, STYLE_PLAIN);
	else
		add_plain(table, "", STYLE_PLAIN);
}

void table_number(struct table *table, uint64_t value, enum unit unit)
{
	table_measurement(table, measurement_of(value), unit);
}

void table_signed(struct table *table, int64_t value, enum unit unit)
{
	const uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
	const bool is_csv = table->format == FORMAT_CSV;
	char text[sizeof(struct label) + 1];

	(void)snprintf(text, sizeof(text), "%s%s",
		       value < 0	? "-" :
		       value && !is_csv ? "+" :
					  "",
		       is_csv ? plain_number(size, unit).text : format_value(size, unit).text);
	add_plain(table, text, STYLE_PLAIN);
}

void table_share(struct table *table, uint64_t part, uint64_t whole)
{
	if (table->format != FORMAT_CSV)
		add_plain(table, format_share(part, whole).text, STYLE_PLAIN);
	else
		add_plain(table,
			  whole ? plain_number(scale(part, 100000, whole), UNIT_MILLIPERCENT).text :
				  "",
			  STYLE_PLAIN);
}

/* Returns how wide a line would be if the columns that can shrink were at most that wide. */
static size_t total_width(const struct table *table, size_t shrunk_width)
{
	size_t total = 0;

	for (size_t at = 0; at < table->column_count; at++) {
		const size_t width = table->widths[at];

		if (width)
			total += (total ? GAP_WIDTH : 0) +
				 (table->columns[at].can_shrink ? MIN(width, shrunk_width) : width);
	}
	return total;
}

/* Drops the column with the highest `drop_order`. Returns false if none may be dropped. */
static bool drop_a_column(struct table *table)
{
	uint8_t highest = 0;
	size_t chosen = 0;

	for (size_t at = 0; at < table->column_count; at++) {
		if (table->widths[at] && table->columns[at].drop_order > highest) {
			highest = table->columns[at].drop_order;
			chosen = at;
		}
	}
	if (highest)
		table->widths[chosen] = 0;
	return highest;
}

/* Shrinks and drops columns until a line fits the output, as far as that is possible. */
static void fit_columns(struct table *table)
{
	const size_t available = table->output.columns;

	for (size_t at = 0; available == SIZE_MAX && at < table->column_count; at++)
		if (table->columns[at].piped_width)
			table->widths[at] = MIN(table->widths[at], table->columns[at].piped_width);
	size_t limit = MIN(available, total_width(table, SIZE_MAX));

	while (total_width(table, READABLE_WIDTH) > available && drop_a_column(table))
		continue;
	while (limit > LEAST_WIDTH && total_width(table, limit) > available)
		limit--;
	for (size_t at = 0; at < table->column_count; at++)
		if (table->columns[at].can_shrink)
			table->widths[at] = MIN(table->widths[at], limit);
}

/* Returns the whole text of a special cell. One that was omitted is written to `scratch`. */
static struct bytes text_of(struct table *table, const struct special_cell *special,
			    struct buffer *scratch)
{
	if (!special->is_omitted)
		return bytes_of(table->cells.data + special->text_at);
	scratch->length = 0;
	write_long_cell(table, special->item, scratch);
	return buffer_bytes(scratch);
}

/* Returns the key of the special cell with that index, or an empty text if it has none. */
static struct bytes read_key(void *context, uint32_t index, struct buffer *scratch)
{
	struct table *table = context;
	const struct special_cell *special = &table->specials.items[index];
	const struct bytes cell =
		special->key_length ? text_of(table, special, scratch) : bytes_of("");

	if (!cell.length || table->cells.failed)
		return bytes_of("");
	return (struct bytes){ cell.data + special->key_at, special->key_length };
}

/*
 * Returns the text to print for a stored cell. If the cell is too wide, its key is shortened. Call
 * this once for each cell, in order, because it steps through the special cells.
 */
static struct bytes fit_cell(struct table *table, struct bytes stored, size_t width)
{
	enum {
		LEAST_KEY_WIDTH = 6
	};
	const uint32_t index = table->next_special;

	if (index == table->specials.count ||
	    table->cells.data + table->specials.items[index].text_at != stored.data)
		return stored;
	const struct special_cell *special = &table->specials.items[table->next_special++];
	const struct bytes cell = text_of(table, special, &table->rewritten);

	if (!special->key_length || table->cells.failed)
		return cell;
	const struct bytes before = { cell.data, special->key_at };
	const struct long_text key = { { cell.data + special->key_at, special->key_length },
				       table->shared_bytes[index] };
	const struct bytes after = bytes_after(cell, before.length + key.text.length);
	/* If anything follows, there must be room for its first character and an ellipsis. */
	const size_t taken = utf8_width(before) + MIN(after.length, 2U);

	if (utf8_fit(cell, width).length == cell.length || width < taken + LEAST_KEY_WIDTH)
		return cell;
	table->shortened.length = 0;
	buffer_add_bytes(&table->shortened, before);
	shorten(&table->shortened, key, width - taken, output_glyph(&table->output, "…", "~"));
	buffer_add_bytes(&table->shortened, after);
	return table->shortened.failed ? cell : buffer_bytes(&table->shortened);
}

/*
 * Prints the row that begins at `cell`, and returns the start of the next row. Padding is printed
 * only when text follows it, so that no line ends in spaces.
 */
static const char *print_row(struct table *table, const char *cell)
{
	size_t pending_spaces = 0;
	size_t used = 0;

	for (size_t at = 0; at < table->column_count; at++) {
		const enum style style = (enum style)(uint8_t)*cell;
		const struct bytes whole = bytes_of(cell + 1);
		const size_t width = table->widths[at];
		const struct bytes text = fit_cell(table, whole, width);
		const size_t padding = saturating_sub(width, utf8_width(text));

		cell += whole.length + 2;
		if (!width)
			continue;
		pending_spaces += table->columns[at].is_number ? padding : 0;
		if (text.length && used + pending_spaces < table->output.columns) {
			(void)fprintf(table->output.file, "%*s", (int)pending_spaces, "");
			used += pending_spaces;
			used += output_fitted(&table->output, text,
					      MIN(width, table->output.columns - used), style);
			pending_spaces = 0;
		}
		pending_spaces += (table->columns[at].is_number ? 0 : padding) + GAP_WIDTH;
	}
	(void)fputc('\n', table->output.file);
	return cell;
}

static int print_table(struct table *table)
{
	const char *end = table->cells.data + table->cells.length;

	table->shared_bytes = compare_ends(read_key, table, (uint32_t)table->specials.count);
	if (!table->shared_bytes)
		return -ENOMEM;
	fit_columns(table);
	for (const char *cell = table->cells.data; cell < end && !ferror(table->output.file);)
		cell = print_row(table, cell);
	return table->cells.failed ? -ENOMEM : 0;
}

int table_finish(struct table *table)
{
	int result = table->cells.failed ? -ENOMEM : 0;

	if (result == 0 && table->format == FORMAT_TABLE && !table->next_column)
		result = print_table(table);
	buffer_done(&table->cells);
	vector_done(&table->specials);
	buffer_done(&table->parts.before);
	buffer_done(&table->parts.key);
	buffer_done(&table->parts.after);
	free(table->shared_bytes);
	buffer_done(&table->rewritten);
	buffer_done(&table->shortened);
	free(table);
	return result;
}
