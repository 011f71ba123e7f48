/* Finds the stretch of time that an input covers, for instants such as "-5m" and "03:10". */
#pragma once

#include "base/failure.h"
#include "base/instant.h"

/*
 * Reads all of `fd`, and puts its offset back if it has one. Unless `copy_fd` is negative, the
 * recording is also written there, ready to be read from the start.
 */
int span_of_recording(int fd, int copy_fd, bool keep_going, struct wall_span *ret_span,
		      struct failure *failure);

/* Reads only the newest file that holds anything. */
int span_of_store(const char *directory, struct wall_span *ret_span, struct failure *failure);
