#include "base/printable.h"

#include "base/utf8.h"

void buffer_add_printable(struct buffer *buffer, struct bytes text, bool ascii_only)
{
	size_t clean_from = 0;

	for (size_t at = 0; at < text.length;) {
		uint32_t code = (uint8_t)text.data[at];
		size_t length = 1;

		if (code >= 0x80 && !ascii_only)
			length = utf8_decode((struct bytes){ text.data + at, text.length - at },
					     &code);
		if (length && !utf8_is_control(code) && (code < 0x80 || !ascii_only)) {
			at += length;
			continue;
		}
		buffer_add(buffer, text.data + clean_from, at - clean_from);
		buffer_printf(buffer, "\\x%02x", (uint8_t)text.data[at]);
		clean_from = ++at;
	}
	if (text.length)
		buffer_add(buffer, text.data + clean_from, text.length - clean_from);
}
