/* Cutting long texts, such as paths, so that what tells them apart is kept. */
#pragma once

#include "base/buffer.h"

struct long_text {
	struct bytes text;   /* printable */
	size_t shared_bytes; /* the most of its end that a different text has too */
};

/* Sets `shared_bytes` in each of the texts. Returns 0 or -ENOMEM. */
int compare_ends(struct long_text *texts, size_t count);

/*
 * Appends the text, cut to that many columns. The end is kept. So is the word in which it differs
 * from the most similar text or, if the end shows that already, the beginning of a command.
 * `ellipsis` is one column wide.
 */
void shorten(struct buffer *out, struct long_text text, size_t columns, const char *ellipsis);
