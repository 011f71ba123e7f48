#include "encode/escape.h"

#include "base/printable.h"

void escape_csv(struct buffer *out, struct bytes text)
{
	CLEANUP(buffer_done) struct buffer plain = { 0 };

	buffer_add_printable(&plain, text, false);
	const char *printable = buffer_string(&plain);
	const char first = printable[strspn(printable, " ")];
	const bool needs_quotes = strpbrk(printable, "\",;") || printable[0] == ' ';

	out->failed |= plain.failed;
	if (needs_quotes)
		buffer_add_char(out, '"');
	if (first && strchr("=+-@", first))
		buffer_add_char(out, '\'');
	for (const char *at = printable; *at; at++)
		buffer_add(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
	if (needs_quotes)
		buffer_add_char(out, '"');
}

/* Appends the text, with each character in `specials` replaced by a reference such as "&#60;". */
static void escape_as_references(struct buffer *out, struct bytes text, const char *specials)
{
	CLEANUP(buffer_done) struct buffer plain = { 0 };

	buffer_add_printable(&plain, text, false);
	for (const char *at = buffer_string(&plain); *at; at++) {
		if (strchr(specials, *at))
			buffer_printf(out, "&#%d;", *at);
		else
			buffer_add_char(out, *at);
	}
	out->failed |= plain.failed;
}

/* This uses character references, since dialects disagree on what a backslash can escape. */
void escape_markdown(struct buffer *out, struct bytes text)
{
	escape_as_references(out, text, "\\`*_[]<>&|~#@$!:");
}

void escape_xml(struct buffer *out, struct bytes text)
{
	escape_as_references(out, text, "<>&\"'");
}
