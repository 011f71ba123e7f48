#include "render/table.h"

#include <inttypes.h>

#include "base/printable.h"
#include "base/utf8.h"
#include "base/vector.h"
#include "render/escape.h"

enum {
	GAP_COLUMNS = 2,
	ELASTIC_COMFORT_COLUMNS = 24,
	ELASTIC_LEAST_COLUMNS = 4
};

struct table {
	struct output output;
	enum format format;
	struct column columns[TABLE_COLUMN_LIMIT];
	size_t widths[TABLE_COLUMN_LIMIT]; /* 0 once a column is dropped */
	size_t column_count;
	size_t next_column;
	/* A table holds every cell as a style byte, the text and a NUL; the others, one row. */
	struct buffer cells;
};

static void begin_cell(struct table *table, enum style style)
{
	if (table->format == FORMAT_TABLE)
		buffer_add_char(&table->cells, (char)style);
	else if (table->format == FORMAT_MARKDOWN)
		buffer_add_string(&table->cells, table->next_column ? " " : "| ");
	else if (table->next_column)
		buffer_add_char(&table->cells, ',');
}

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

/* Our own text, which needs no escaping. */
static void add_plain(struct table *table, const char *text, enum style style)
{
	begin_cell(table, style);
	const size_t text_at = table->cells.length;

	buffer_add_string(&table->cells, text);
	end_cell(table, text_at);
}

void table_text(struct table *table, struct bytes text, enum style style)
{
	begin_cell(table, style);
	const size_t text_at = table->cells.length;

	if (table->format == FORMAT_CSV)
		escape_csv(&table->cells, text);
	else if (table->format == FORMAT_MARKDOWN)
		escape_markdown(&table->cells, text);
	else
		buffer_add_printable(&table->cells, text, table->output.is_ascii);
	end_cell(table, text_at);
}

void table_string(struct table *table, const char *text)
{
	table_text(table, bytes_of(text), STYLE_PLAIN);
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

struct label format_figure(struct figure figure, enum unit unit)
{
	static const char *const absences[] = { [FIGURE_WARMING_UP] = "warming",
						[FIGURE_PERMISSION_DENIED] = "denied",
						[FIGURE_UNSUPPORTED] = "n/a",
						[FIGURE_UNAVAILABLE] = "-" };
	struct label label;

	if (!figure_has_value(figure))
		(void)snprintf(label.text, sizeof(label.text), "%s", absences[figure.state]);
	else
		(void)snprintf(label.text, sizeof(label.text), "%s%.32s%s",
			       figure.is_lower_bound ? ">=" :
			       figure.is_estimate    ? "~" :
						       "",
			       format_value(figure.value, unit).text,
			       figure.state == FIGURE_STALE ? "*" : "");
	return label;
}

static struct label plain_number(uint64_t value, enum unit unit)
{
	struct label label;

	if (unit == UNIT_MILLIPERCENT)
		(void)snprintf(label.text, sizeof(label.text), "%.3f", (double)value / 1000);
	else
		(void)snprintf(label.text, sizeof(label.text), "%" PRIu64, value);
	return label;
}

void table_figure(struct table *table, struct figure figure, enum unit unit)
{
	if (table->format != FORMAT_CSV)
		add_plain(table, format_figure(figure, unit).text,
			  figure_has_value(figure) && figure.value ? STYLE_PLAIN : STYLE_DIM);
	else if (figure_has_value(figure))
		add_plain(table, plain_number(figure.value, unit).text, STYLE_PLAIN);
	else
		add_plain(table, "", STYLE_PLAIN);
}

void table_number(struct table *table, uint64_t value, enum unit unit)
{
	table_figure(table, figure_of(value), unit);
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

static size_t total_width(const struct table *table, size_t elastic_limit)
{
	size_t total = 0;

	for (size_t at = 0; at < table->column_count; at++) {
		const size_t width = table->widths[at];

		if (width)
			total +=
				(total ? GAP_COLUMNS : 0) +
				(table->columns[at].is_elastic ? MIN(width, elastic_limit) : width);
	}
	return total;
}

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

static void fit_columns(struct table *table)
{
	const size_t room = table->output.columns;
	size_t limit = MIN(room, total_width(table, SIZE_MAX));

	while (total_width(table, ELASTIC_COMFORT_COLUMNS) > room && drop_a_column(table))
		continue;
	while (limit > ELASTIC_LEAST_COLUMNS && total_width(table, limit) > room)
		limit--;
	for (size_t at = 0; at < table->column_count; at++)
		if (table->columns[at].is_elastic)
			table->widths[at] = MIN(table->widths[at], limit);
}

/* Spaces are owed until text follows them, so that no line ends in any. */
static const char *print_row(const struct table *table, const char *cell)
{
	size_t owed = 0;
	size_t used = 0;

	for (size_t at = 0; at < table->column_count; at++) {
		const enum style style = (enum style)(uint8_t)*cell;
		const struct bytes text = bytes_of(cell + 1);
		const size_t width = table->widths[at];
		const size_t slack = saturating_sub(width, utf8_width(text));

		cell += text.length + 2;
		if (!width)
			continue;
		owed += table->columns[at].is_number ? slack : 0;
		if (text.length && used + owed < table->output.columns) {
			(void)fprintf(table->output.file, "%*s", (int)owed, "");
			used += owed;
			used += output_fitted(&table->output, text,
					      MIN(width, table->output.columns - used), style);
			owed = 0;
		}
		owed += (table->columns[at].is_number ? 0 : slack) + GAP_COLUMNS;
	}
	(void)fputc('\n', table->output.file);
	return cell;
}

int table_finish(struct table *table)
{
	const int result = table->cells.failed ? -ENOMEM : 0;

	if (result == 0 && table->format == FORMAT_TABLE && !table->next_column) {
		const char *end = table->cells.data + table->cells.length;

		fit_columns(table);
		for (const char *cell = table->cells.data;
		     cell < end && !ferror(table->output.file);)
			cell = print_row(table, cell);
	}
	buffer_done(&table->cells);
	free(table);
	return result;
}
