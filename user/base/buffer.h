/*
 * A growable byte buffer. When memory runs out it stops growing and sets `failed`, so a caller can
 * append many times and check once at the end. A zeroed buffer is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/macros.h"

struct buffer {
	char *data;
	size_t length;
	size_t capacity;
	bool failed;
};

/* This is the slow path of buffer_reserve(), which callers should use instead. */
bool buffer_grow(struct buffer *buffer, size_t more_bytes);
void buffer_done(struct buffer *buffer);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns the contents as a C string, valid until the next change, or "" if memory ran out. */
const char *buffer_string(struct buffer *buffer);

/* Makes room for that many more bytes and a NUL. Returns false if memory ran out. */
static inline bool buffer_reserve(struct buffer *buffer, size_t more_bytes)
{
	return buffer->capacity - buffer->length > more_bytes || buffer_grow(buffer, more_bytes);
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t length)
{
	if (length && buffer_reserve(buffer, length)) {
		memcpy(buffer->data + buffer->length, data, length);
		buffer->length += length;
	}
}

static inline void buffer_add_bytes(struct buffer *buffer, struct bytes bytes)
{
	buffer_add(buffer, bytes.data, bytes.length);
}

static inline void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add_bytes(buffer, bytes_of(string));
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
	if (buffer_reserve(buffer, 1))
		buffer->data[buffer->length++] = c;
}

enum {
	VARINT_MAX_BYTES = 10
};

/* Appends the number seven bits to a byte, lowest bits first, as Protocol Buffers do. */
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
	if (!buffer_reserve(buffer, VARINT_MAX_BYTES))
		return;
	char *at = buffer->data + buffer->length;

	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	buffer->length = (size_t)(at - buffer->data);
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
	return (struct bytes){ buffer->data, buffer->length };
}
