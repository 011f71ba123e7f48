#include "serve/label.h"

#include "base/printable.h"

enum {
	VALUE_LIMIT_BYTES = 255
};

static bool is_plain(struct bytes value)
{
	for (size_t at = 0; at < value.length; at++) {
		const uint8_t byte = (uint8_t)value.data[at];

		if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
			return false;
	}
	return true;
}

/*
 * The format escapes newlines, quotes and backslashes. Printable text has no newlines, so only the
 * other two are handled here.
 */
static void add_escaped(struct buffer *out, struct bytes value)
{
	CLEANUP(buffer_done) struct buffer printable = { 0 };

	buffer_add_printable(&printable, value, false);
	for (const char *at = buffer_string(&printable); *at; at++) {
		if (*at == '"' || *at == '\\')
			buffer_add_char(out, '\\');
		buffer_add_char(out, *at);
	}
	out->failed |= printable.failed;
}

void add_label(struct buffer *out, const char *name, struct bytes value)
{
	value.length = MIN(value.length, (size_t)VALUE_LIMIT_BYTES);
	buffer_add_char(out, ',');
	buffer_add_string(out, name);
	buffer_add_string(out, "=\"");
	if (is_plain(value))
		buffer_add_bytes(out, value);
	else
		add_escaped(out, value);
	buffer_add_char(out, '"');
}
