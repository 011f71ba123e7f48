/* The files of a store. Their names give their order and times, so choosing some opens none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

struct store_file {
	uint64_t sequence; /* the order, which the wall clock cannot be trusted with */
	uint64_t unix_ns;  /* when it begins, to the microsecond */
	uint64_t modified_unix_ns;
	uint64_t size_bytes;
};

struct store_files {
	VECTOR(struct store_file) all; /* oldest first */
};

struct store_name {
	char text[80];
};

/* "00000042-20260301T031200.000000Z.ptally" */
struct store_name store_file_name(const struct store_file *file);

/* Lists the regular files that have exactly such a name. Returns 0 or a negative errno. */
int store_files_list(int directory_fd, struct store_files *files);
void store_files_done(struct store_files *files);
