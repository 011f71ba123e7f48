/*
 * These functions escape arbitrary bytes for one text format each. The result is always printable
 * text on one line; see base/printable.h.
 */
#pragma once

#include "base/buffer.h"

/*
 * Quotes the text if necessary, and puts a ' before anything that a spreadsheet would run as a
 * formula.
 */
void escape_csv(struct buffer *out, struct bytes text);

/* Escapes everything that could act as markup, whether inside a table or outside. */
void escape_markdown(struct buffer *out, struct bytes text);

/* Escapes text or an attribute value for HTML, SVG and XML. */
void escape_xml(struct buffer *out, struct bytes text);
