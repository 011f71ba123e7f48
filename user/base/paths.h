/* Paths as text. The files may be gone or on another machine, so links are never followed. */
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

/* Appends the path, rid of "." and "..". It stays as it is if neither it nor `cwd` is absolute. */
void path_resolve(struct buffer *out, struct bytes cwd, struct bytes path);

/* Whether the path is the directory or lies in it. Nothing lies in "" or in "/". */
bool path_is_within(struct bytes path, struct bytes directory);

/* For a path within the directory: the rest of it, or ".". */
struct bytes path_relative(struct bytes path, struct bytes directory);

/* What precedes the last slash: "/" for a file in the root, and "." if there is no slash. */
struct bytes path_directory(struct bytes path);

/* How many bytes at the end of both are the same. */
size_t shared_end_bytes(struct bytes a, struct bytes b);

/* The whole components that both begin with, as a part of `a`. */
struct bytes path_common(struct bytes a, struct bytes b);
