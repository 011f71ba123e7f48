/*
 * How much memory a reader of recordings may use. The kernel enforces the limit through
 * RLIMIT_DATA, so every allocation counts, and one that goes past it fails in the ordinary way.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/failure.h"

/* Returns the most memory that this process should use, however large its input is. */
uint64_t memory_ceiling_bytes(void);

/* Begins to enforce the limit. Returns 0, or -EINVAL if PTALLY_MEMORY_LIMIT is no size. */
int memory_limit_enforce(struct failure *failure);
bool memory_limit_is_enforced(void);

/*
 * Raises the limit toward the ceiling, because that many more bytes of a recording have been read
 * and that many more bytes of arguments decoded. Arguments count separately because a recording
 * stores a long command line in a few bytes if it resembles an earlier one.
 */
void memory_limit_add_input(uint64_t file_bytes, uint64_t args_bytes);

/* Returns the message for running out of memory: the limit, its source and the remedy. */
const char *memory_limit_refusal(void);
