#include "top/canvas.h"

#include <stdarg.h>

#include "base/printable.h"
#include "base/utf8.h"

void canvas_clear(struct canvas *canvas)
{
	canvas->line = canvas->column = canvas->text.length = canvas->runs.count = 0;
}

void canvas_done(struct canvas *canvas)
{
	buffer_done(&canvas->text);
	vector_done(&canvas->runs);
}

/* Makes a run of the text that was appended since `offset`, and cuts it at the right edge. */
static void add_run(struct canvas *canvas, enum attribute attr, size_t offset)
{
	if (canvas->text.length == offset)
		return;
	const struct bytes added = { canvas->text.data + offset, canvas->text.length - offset };
	const struct bytes kept = utf8_fit(added, canvas->columns - canvas->column);
	const struct text_run run = { offset, kept.length, canvas->line, canvas->column,
				      canvas->is_selected ? ATTR_SELECTED : attr };

	canvas->text.length = offset + kept.length;
	canvas->column += utf8_width(kept);
	canvas->text.failed |= vector_push(&canvas->runs, run) < 0;
	/*
	 * A wide character did not fit in the last column. Fill that, so that no later text lands
	 * there.
	 */
	if (kept.length < added.length && canvas->column < canvas->columns) {
		buffer_add_char(&canvas->text, ' ');
		canvas->column++;
	}
}

static bool has_room(const struct canvas *canvas)
{
	return canvas->line < canvas->lines && canvas->column < canvas->columns;
}

void canvas_text(struct canvas *canvas, enum attribute attr, struct bytes text)
{
	const size_t offset = canvas->text.length;

	if (!has_room(canvas))
		return;
	buffer_add_printable(&canvas->text, text, canvas->is_ascii);
	add_run(canvas, attr, offset);
}

void canvas_printf(struct canvas *canvas, enum attribute attr, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	canvas_text(canvas, attr, bytes_of(text));
}

void canvas_pad(struct canvas *canvas, enum attribute attr, size_t to_column)
{
	const size_t offset = canvas->text.length;

	if (!has_room(canvas) || to_column == SIZE_MAX)
		return;
	for (size_t column = canvas->column; column < MIN(to_column, canvas->columns); column++)
		buffer_add_char(&canvas->text, ' ');
	add_run(canvas, attr, offset);
}

void canvas_field(struct canvas *canvas, enum attribute attr, struct bytes text, size_t columns)
{
	const size_t all_columns = canvas->columns;

	canvas->columns = MIN(all_columns, canvas->column + columns);
	canvas_text(canvas, attr, text);
	canvas_pad(canvas, attr, canvas->columns);
	canvas->columns = all_columns;
}

void canvas_wrap(struct canvas *canvas, enum attribute attr, struct bytes text, size_t lines)
{
	CLEANUP(buffer_done) struct buffer printable = { 0 };
	const size_t indent = canvas->column;

	buffer_add_printable(&printable, text, canvas->is_ascii);
	canvas->text.failed |= printable.failed;
	text = buffer_bytes(&printable);
	do {
		struct bytes part = utf8_fit(text, canvas->columns - indent);
		const char *space = part.length < text.length && lines > 1 ?
					    memrchr(part.data, ' ', part.length) :
					    NULL;

		if (space && (size_t)(space - part.data) > part.length / 2)
			part.length = (size_t)(space - part.data) + 1;
		canvas_pad(canvas, ATTR_PLAIN, indent);
		canvas_text(canvas, attr, part);
		canvas_end_line(canvas);
		if (part.length == text.length)
			break;
		text = (struct bytes){ text.data + part.length, text.length - part.length };
	} while (--lines);
}

void canvas_end_line(struct canvas *canvas)
{
	if (canvas->is_selected)
		canvas_pad(canvas, ATTR_SELECTED, canvas->columns);
	if (canvas->line < canvas->lines) {
		buffer_add_char(&canvas->text, '\n');
		canvas->line++;
	}
	canvas->column = 0;
	canvas->is_selected = false;
}

void canvas_skip_to_line(struct canvas *canvas, size_t line)
{
	while (canvas->line < MIN(line, canvas->lines))
		canvas_end_line(canvas);
}

void canvas_bar_cell(struct canvas *canvas, enum attribute attr, uint64_t value, uint64_t most)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const signs[] = { " ", "_", ".", ":", "-", "=", "+", "*", "#" };
	const uint64_t level = value ? 1 + scale(MIN(value, most) - 1, 8, most) : 0;

	canvas_text(canvas, attr, bytes_of(canvas_glyph(canvas, blocks[level], signs[level])));
}
