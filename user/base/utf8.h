/* Decodes and measures bytes that may or may not be UTF-8. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"

/* Decodes the first character. Returns its length in bytes, or 0 if it is not valid UTF-8. */
size_t utf8_decode(struct bytes text, uint32_t *ret_code);

static inline bool utf8_is_continuation(char byte)
{
	return ((uint8_t)byte & 0xc0) == 0x80;
}

/* Is true for control characters, and for those that break lines or reorder the text nearby. */
bool utf8_is_control(uint32_t code);

/* Returns how many terminal columns the text takes. It must be valid UTF-8. */
size_t utf8_width(struct bytes text);

/* Returns the longest prefix of the text that fits in `columns`. It must be valid UTF-8. */
struct bytes utf8_fit(struct bytes text, size_t columns);
