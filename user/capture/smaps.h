/* Reads how much of a process's memory is its own, from /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A process's share of a page is one over the number of processes that map it. */
struct smaps {
	uint64_t anon_bytes;
	uint64_t anon_share_bytes;
	uint64_t shmem_share_bytes;
	uint64_t private_bytes; /* written pages of any kind that no other process maps */
};

/* Returns whether /proc numbers processes as ptally's own pid namespace does. */
bool smaps_are_available(void);

/*
 * Returns the address of the arguments of the process's program, which an exec changes and a fork
 * does not. Returns 0 if the process has ended or may not be inspected.
 */
uint64_t smaps_args_address(uint32_t pid);

/* Returns whether it could be read. This can block for as long as the process locks its mappings.
 */
bool smaps_read(uint32_t pid, struct smaps *ret_smaps);
