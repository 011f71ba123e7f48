/* Labels as Prometheus's text format writes them. Equal text is the same series. */
#pragma once

#include "base/buffer.h"

/* Appends `,name="value"`. */
void add_label(struct buffer *out, const char *name, struct bytes value);
