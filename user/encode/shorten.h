/* Cutting long texts, such as paths, so that what tells them apart is kept. */
#pragma once

#include "base/buffer.h"

struct long_text {
	struct bytes text;   /* printable */
	size_t shared_bytes; /* the most of its end that a different text has too */
};

/* Returns the text with that index. It may be put together in `scratch`, which is empty. */
typedef struct bytes text_reader(void *context, uint32_t index, struct buffer *scratch);

/*
 * Finds the `shared_bytes` of each of `count` texts, and returns them in an array that the caller
 * frees, or NULL if memory ran out. It holds only two texts at a time, since they can be long.
 */
size_t *compare_ends(text_reader *read_text, void *context, uint32_t count);

/*
 * Appends the text, cut to that many columns. The end is kept. So is the word in which it differs
 * from the most similar text or, if the end shows that already, the beginning of a command.
 * `ellipsis` is one column wide.
 */
void shorten(struct buffer *out, struct long_text text, size_t columns, const char *ellipsis);
