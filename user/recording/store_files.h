/*
 * Names and lists the files of a store, the directory that `ptally serve --store` writes. A name
 * holds the file's number and start time, so files can be chosen without opening them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

struct store_file {
	uint64_t sequence; /* This orders the files, since the wall clock can jump back. */
	uint64_t unix_ns;  /* This is when the file begins, to the microsecond. */
	uint64_t modified_unix_ns;
	uint64_t size_bytes;
};

struct store_files {
	VECTOR(struct store_file) all; /* The oldest comes first. */
};

struct store_name {
	char text[80];
};

/* Returns a name such as "00000042-20260301T031200.000000Z.ptally". */
struct store_name store_file_name(const struct store_file *file);

/*
 * Lists the regular files that have exactly such a name. Their sizes and times of modification are
 * read only with `needs_status`. Returns 0 or a negative errno.
 */
int store_files_list(int directory_fd, bool needs_status, struct store_files *files);
void store_files_done(struct store_files *files);
