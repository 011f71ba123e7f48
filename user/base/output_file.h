/*
 * A file that the user named for output. An existing one is replaced only on commit, and root never
 * follows a symbolic link, or opens a pipe or device, that another user could have planted.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/failure.h"

struct output_file {
	const char *path; /* as typed; "-" is standard output */
	int fd;		  /* readable too if `is_regular` */
	int directory_fd;
	bool is_regular;
	bool is_unnamed;
	char name[256];
	char temporary_name[40]; /* empty once committed */
};

#define OUTPUT_FILE_NONE ((struct output_file){ .fd = -1, .directory_fd = -1 })

/* Files get mode 0600, as arguments can hold secrets. All return 0 or a negative errno. */
int output_file_open(struct output_file *file, const char *path, struct failure *failure);

/*
 * Whether the output would mix with what is written to the descriptor, or replace the descriptor's
 * file. Devices such as /dev/null and terminals are made for sharing, and never collide.
 */
bool output_file_collides(const struct output_file *file, int fd);

/* The same for two outputs, under whatever names they were opened. */
bool output_files_collide(const struct output_file *a, const struct output_file *b);

/* Refuses an output that a recording would not survive: a terminal, or standard error. */
int output_file_check_binary(const struct output_file *file, struct failure *failure);

/* Gives the file its name. Writing can go on afterwards. */
int output_file_commit(struct output_file *file, struct failure *failure);

/* Removes the file unless it was committed. */
void output_file_done(struct output_file *file);

/* By the same rules, a directory, made with mode 0700 if need be. Returns a descriptor or an error.
 */
int open_output_directory(const char *path, struct failure *failure);

/* A file without a name, in the temporary directory. Returns a descriptor or a negative errno. */
int open_spool(struct failure *failure);

/* Returns 0 or a negative errno. */
typedef int stream_writer(FILE *stream, void *context);

/* Writes the whole file through `write`, checks every byte, and only then commits it. */
int output_file_fill(struct output_file *file, stream_writer *write, void *context,
		     struct failure *failure);
