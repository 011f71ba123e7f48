/* Decoding bytes that may or may not be UTF-8. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"

/* The length of the character that `text` begins with, or 0 if that is not valid UTF-8. */
size_t utf8_decode(struct bytes text, uint32_t *ret_code);

static inline bool utf8_is_continuation(char byte)
{
	return ((uint8_t)byte & 0xc0) == 0x80;
}

/* Control characters, and those that break lines or reorder the text around them. */
bool utf8_is_control(uint32_t code);

/* The terminal columns that valid text takes. */
size_t utf8_width(struct bytes text);

/* The longest beginning of valid text that fits in `columns`. */
struct bytes utf8_fit(struct bytes text, size_t columns);
