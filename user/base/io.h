/* Whole reads and writes. Each returns 0 or a negative errno. */
#pragma once

#include "base/buffer.h"

int write_all(int fd, const void *data, size_t size_bytes);

/* -EPIPE if the other side ends first. */
int read_all(int fd, void *data, size_t size_bytes);

/* Appends the file to `contents`. -EFBIG if it is longer than `limit_bytes`. */
int read_file(const char *path, size_t limit_bytes, struct buffer *contents);
