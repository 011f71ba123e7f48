#include "base/buffer.h"

#include <stdarg.h>

#include "base/vector.h"

bool buffer_grow(struct buffer *buffer, size_t more_bytes)
{
	if (more_bytes > SIZE_MAX / 2 ||
	    vector_grow(&buffer->data, &buffer->capacity, buffer->length + more_bytes + 32, 1) < 0)
		buffer->failed = true;
	return !buffer->failed;
}

void buffer_done(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t room_bytes = 64; buffer_reserve(buffer, room_bytes);) {
		va_list arguments;

		va_start(arguments, format);
		const int length =
			vsnprintf(buffer->data + buffer->length, room_bytes + 1, format, arguments);
		va_end(arguments);
		if (length < 0)
			return;
		if ((size_t)length <= room_bytes) {
			buffer->length += (size_t)length;
			return;
		}
		room_bytes = (size_t)length;
	}
}

const char *buffer_string(struct buffer *buffer)
{
	if (buffer->failed || !buffer_reserve(buffer, 0))
		return "";
	buffer->data[buffer->length] = '\0';
	return buffer->data;
}
