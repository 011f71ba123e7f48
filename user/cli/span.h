/* Finds the time that an input covers, which instants such as "-5m" and "03:10" depend on. */
#pragma once

#include "base/failure.h"
#include "base/instant.h"

/*
 * Reads all of `fd`, and then seeks back to where it began. For a pipe, which cannot seek, pass a
 * file as `copy_fd`: the recording is copied there, ready to be read again. Otherwise pass -1.
 */
int span_of_recording(int fd, int copy_fd, bool keep_going, struct wall_span *ret_span,
		      struct failure *failure);

/* Takes the start from the oldest file's name, and reads only the newest file that has events. */
int span_of_store(const char *directory, struct wall_span *ret_span, struct failure *failure);
