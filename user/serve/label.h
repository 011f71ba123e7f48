/* Labels as Prometheus's text format writes them. Equal text is the same series. */
#pragma once

#include "base/buffer.h"

/* Appends `,name="value"`, or nothing for an empty value, which Prometheus takes to be the same. */
void add_label(struct buffer *out, const char *name, struct bytes value);
