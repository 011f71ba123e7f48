/* One escaper for each text format. All give printable text on one line; see base/printable.h. */
#pragma once

#include "base/buffer.h"

/* Quoted if need be, and with a ' in front of whatever a spreadsheet would take for a formula. */
void escape_csv(struct buffer *out, struct bytes text);

/* Nothing in it acts as markup, inside a table or outside. */
void escape_markdown(struct buffer *out, struct bytes text);

/* For the text and the attribute values of HTML, SVG and XML. */
void escape_xml(struct buffer *out, struct bytes text);
