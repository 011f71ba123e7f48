/* This file shortens long texts, such as paths, and keeps the parts that tell them apart. */
#pragma once

#include "base/buffer.h"

struct long_text {
	/* The text is already printable. */
	struct bytes text;
	/* This is the length of the longest ending that the text shares with a different text. */
	size_t shared_bytes;
};

/* Returns the text with that index. It may be put together in `scratch`, which is empty. */
typedef struct bytes text_reader(void *context, uint32_t index, struct buffer *scratch);

/*
 * Finds the `shared_bytes` of each of `count` texts, and returns them in an array that the caller
 * frees, or NULL if memory ran out. It holds only two texts at a time, since they can be long.
 */
size_t *compare_ends(text_reader *read_text, void *context, uint32_t count);

/*
 * Appends the text, cut to that many columns. Its end is always kept. If the end does not show how
 * it differs from the most similar text, the word that differs is kept too. Otherwise, a text with
 * spaces also keeps its beginning, since that names the command. `ellipsis` is one column wide.
 */
void shorten(struct buffer *out, struct long_text text, size_t columns, const char *ellipsis);
