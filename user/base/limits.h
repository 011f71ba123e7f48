/* Finds out whether a resource limit (`ulimit`) is the cause of an error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns the soft limit on an RLIMIT_ resource, or RLIM_INFINITY if there is none. */
uint64_t soft_limit(int resource);

/* Raises the soft limit on open files as far as it may, and returns it. */
uint64_t raise_open_file_limit(void);

/*
 * If one of the process's limits explains the error (EMFILE, ENOMEM or EFBIG), writes a remedy that
 * names the limit and its value, and returns true.
 */
bool describe_limit(int error, char *ret_remedy, size_t size_bytes);

/*
 * Returns -EMFILE or -ENOMEM if the process is close to its limit on open files or on memory, and
 * otherwise 0. Use it after a library has failed, since some report these as other errors.
 */
int nearly_reached_limit(void);
