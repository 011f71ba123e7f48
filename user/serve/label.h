/* This writes labels in Prometheus's text format. Labels with equal text are the same series. */
#pragma once

#include "base/buffer.h"

/* Appends `,name="value"`. */
void add_label(struct buffer *out, const char *name, struct bytes value);
