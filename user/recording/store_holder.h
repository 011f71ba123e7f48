/*
 * Opens a store's files well before their turn. An open file stays readable when the daemon deletes
 * it, so a slow reader still gets all that the store held when it began.
 */
#pragma once

#include "recording/store_files.h"

struct store_holder {
	int directory_fd;
	const struct store_file *files;
	size_t count;
	size_t ahead_limit; /* how many files it may have open */
	size_t taken;
	VECTOR(int) fds; /* for each file so far, its descriptor or a negative errno */
};

/* The holder borrows the descriptor and the files. Returns 0 or -ENOMEM. */
int store_holder_open(struct store_holder *holder, int directory_fd, const struct store_file *files,
		      size_t count);

/* Call it once for each file. Returns a descriptor for the caller to close, or a negative errno. */
int store_holder_take_next(struct store_holder *holder);
void store_holder_done(struct store_holder *holder);
