/*
 * This does the store's work on the filesystem: it locks the directory, writes one file at a time,
 * and deletes old ones. Any of these calls can block for ever, so once the capture runs only the
 * thread in queue.c makes them. Those that can fail return 0 or a negative errno.
 */
#pragma once

#include <time.h>

#include "base/bytes.h"
#include "base/failure.h"
#include "recording/store_files.h"
#include "serve/store/store.h"

struct store_directory {
	struct store_options options;
	int directory_fd;
	struct timespec changed; /* the directory's mtime when `finished` was last checked */
	struct store_files finished;
	uint64_t finished_bytes;
	uint64_t next_sequence; /* above that of every file that was found or made */
	/* This is the file being written. Without one, `fd` is negative and the size is 0. */
	struct store_file file;
	int fd;
	bool has_keyframe;
};

/* Makes the directory if need be, and locks it. Call store_directory_done() even on failure. */
int store_directory_open(struct store_directory *directory, const struct store_options *options,
			 struct failure *failure);
void store_directory_done(struct store_directory *directory);

/* Opens a new file. If the directory has been removed or replaced, it opens that again first. */
int store_directory_create(struct store_directory *directory, const struct store_file *file,
			   struct failure *failure);
int store_directory_write(struct store_directory *directory, struct bytes bytes);

/* Fails if a reader of the store's path would no longer find all of the open file. */
int store_directory_check(const struct store_directory *directory, struct failure *failure);

/* Closes the open file, if there is one, and deletes it if it lacks part of its keyframe. */
void store_directory_close(struct store_directory *directory, uint64_t now_unix_ns);

/* Adds bytes to a finished file, provided that it still has exactly `file->size_bytes`. */
int store_directory_append(struct store_directory *directory, const struct store_file *file,
			   struct bytes bytes);

/*
 * Deletes files that are past the time or size limit, counting `reserved_bytes` for the open file.
 */
void store_directory_delete_old(struct store_directory *directory, uint64_t now_unix_ns,
				uint64_t reserved_bytes);
