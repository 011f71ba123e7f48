/*
 * Handles paths as text only. The files may be gone or on another machine, so links are never
 * followed.
 */
#pragma once

#include "base/buffer.h"

static inline struct bytes bytes_after(struct bytes bytes, size_t skipped)
{
	return (struct bytes){ bytes.data + skipped, bytes.length - skipped };
}

static inline bool bytes_end_with(struct bytes bytes, struct bytes suffix)
{
	return suffix.length && bytes.length >= suffix.length &&
	       bytes.data[bytes.length - 1] == suffix.data[suffix.length - 1] &&
	       bytes_equal(bytes_after(bytes, bytes.length - suffix.length), suffix);
}

static inline bool path_is_absolute(struct bytes path)
{
	return path.length && path.data[0] == '/';
}

/*
 * Appends the absolute form of the path, without "." and "..". If neither the path nor `cwd` is
 * absolute, it appends the path unchanged.
 */
void path_resolve(struct buffer *out, struct bytes cwd, struct bytes path);

/* Returns whether the path is the directory or lies in it. It is always false for "" and "/". */
bool path_is_within(struct bytes path, struct bytes directory);

/* Returns the part of the path below the directory, or ".". The path must be within it. */
struct bytes path_relative(struct bytes path, struct bytes directory);

/* Returns what precedes the last slash: "/" for a file in the root, "." if there is no slash. */
struct bytes path_directory(struct bytes path);

/* Returns the length of the longest suffix that both have. */
size_t common_suffix_bytes(struct bytes a, struct bytes b);

/* Returns the leading components that both paths have, as a part of `a`. */
struct bytes path_common(struct bytes a, struct bytes b);
