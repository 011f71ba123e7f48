/* Turns arbitrary bytes into one line of text that is safe on a terminal. */
#pragma once

#include "base/buffer.h"

/*
 * Appends valid UTF-8 with no control characters: each byte of anything else becomes four
 * characters, such as \x1b. With `ascii_only`, so does every byte above 127.
 */
void buffer_add_printable(struct buffer *buffer, struct bytes text, bool ascii_only);
