/* A look at a running ptally's BPF maps from outside, to find entries that leak. */
#ifndef TESTS_SUPPORT_MAPS_H
#define TESTS_SUPPORT_MAPS_H

#include <stddef.h>
#include <sys/types.h>

/* The number of entries in all the hash maps that the process holds open. */
size_t hash_map_entries(pid_t pid);

#endif
