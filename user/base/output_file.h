/*
 * Opens a file that the user named for output. The data goes to a temporary file, which replaces an
 * existing file only on commit. Root never follows a symbolic link, or opens a pipe or a device,
 * that another user could have put there.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/failure.h"

struct output_file {
	const char *path; /* This is as the user typed it; "-" is standard output. */
	int fd;		  /* It can also be read if `is_regular`. */
	int directory_fd;
	bool is_regular;
	/* The temporary file was opened with O_TMPFILE, so it is in no directory yet. */
	bool is_unnamed;
	char name[256];
	char temporary_name[40]; /* It is empty after the commit. */
};

#define OUTPUT_FILE_NONE ((struct output_file){ .fd = -1, .directory_fd = -1 })

/* Files get mode 0600, as arguments can hold secrets. All return 0 or a negative errno. */
int output_file_open(struct output_file *file, const char *path, struct failure *failure);

/*
 * Returns whether the output would mix with what is written to the descriptor, or replace the
 * descriptor's file. Devices such as /dev/null and terminals can be shared, and never collide.
 */
bool output_file_collides(const struct output_file *file, int fd);

/* Does the same for two outputs, under whatever names they were opened. */
bool output_files_collide(const struct output_file *a, const struct output_file *b);

/* Refuses an output that would corrupt a binary recording: a terminal, or standard error. */
int output_file_check_binary(const struct output_file *file, struct failure *failure);

/* Renames the temporary file to its final name. Writing can go on afterwards. */
int output_file_commit(struct output_file *file, struct failure *failure);

/* Closes the file, and removes it unless it was committed. */
void output_file_done(struct output_file *file);

/*
 * Opens a directory by the same rules, and creates it with mode 0700 if it is missing. Returns a
 * descriptor or a negative errno.
 */
int open_output_directory(const char *path, struct failure *failure);

/* Opens an unlinked file in the temporary directory. Returns a descriptor or a negative errno. */
int open_spool(struct failure *failure);

/* Returns 0 or a negative errno. */
typedef int stream_writer(FILE *stream, void *context);

/* Calls `write` to produce the whole file, and commits it only if every write succeeded. */
int output_file_fill(struct output_file *file, stream_writer *write, void *context,
		     struct failure *failure);
