/*
 * A pointer and a length, for bytes that someone else owns. They may contain NULs, and need not end
 * in one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct bytes {
	const char *data;
	size_t length;
};

static inline struct bytes bytes_of(const char *string)
{
	return (struct bytes){ string, string ? strlen(string) : 0 };
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
	return a.length == b.length && (!a.length || !memcmp(a.data, b.data, a.length));
}

/* Does the same, but compares short texts without a call. This is for names, in the hottest code.
 */
static inline __attribute__((always_inline)) bool names_equal(struct bytes a, struct bytes b)
{
	const size_t length = a.length;

	if (length != b.length)
		return false;
	if (length - 1 < 3)
		return a.data[0] == b.data[0] && a.data[length / 2] == b.data[length / 2] &&
		       a.data[length - 1] == b.data[length - 1];
	if (length - 4 <= 4)
		return !memcmp(a.data, b.data, 4) &&
		       !memcmp(a.data + length - 4, b.data + length - 4, 4);
	return !length || !memcmp(a.data, b.data, length);
}

static inline bool bytes_is(struct bytes bytes, const char *string)
{
	return bytes_equal(bytes, bytes_of(string));
}

static inline bool bytes_start_with(struct bytes bytes, struct bytes prefix)
{
	return bytes.length >= prefix.length &&
	       bytes_equal((struct bytes){ bytes.data, prefix.length }, prefix);
}

static inline bool bytes_contain(struct bytes bytes, const char *part)
{
	return bytes.length && memmem(bytes.data, bytes.length, part, strlen(part));
}

int bytes_compare(struct bytes a, struct bytes b);

/* Returns what follows the last slash, or the whole path if it has none. */
struct bytes bytes_base_name(struct bytes path);

/*
 * Moves the bytes before the next separator, or all if there is none, from `rest` to `ret_field`,
 * and skips the separator. Returns false if `rest` was empty.
 */
static inline bool bytes_split(struct bytes *rest, char separator, struct bytes *ret_field)
{
	if (!rest->length)
		return false;
	const char *end = memchr(rest->data, separator, rest->length);
	const size_t length = end ? (size_t)(end - rest->data) : rest->length;
	const size_t consumed = end ? length + 1 : length;

	*ret_field = (struct bytes){ rest->data, length };
	*rest = (struct bytes){ rest->data + consumed, rest->length - consumed };
	return true;
}
