/* Reads and writes that continue until all is transferred. Each returns 0 or a negative errno. */
#pragma once

#include "base/buffer.h"

int write_all(int fd, const void *data, size_t size_bytes);

/* Returns -EPIPE if the input ends too soon. */
int read_all(int fd, void *data, size_t size_bytes);

/* Appends the file to `contents`. Returns -EFBIG if it is longer than `limit_bytes`. */
int read_file(const char *path, size_t limit_bytes, struct buffer *contents);
