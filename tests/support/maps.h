/* Inspects the BPF maps of a running ptally from outside, to find entries that leak. */
#ifndef TESTS_SUPPORT_MAPS_H
#define TESTS_SUPPORT_MAPS_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Returns the number of entries in all the hash maps that the process holds open. */
size_t hash_map_entries(pid_t pid);

/* Opens one of its maps by its name in bpf/core/maps.h, and returns the descriptor. */
int map_open(pid_t pid, enum bpf_map_type type, const char *name);

size_t map_entries(int fd);
size_t map_capacity(int fd);
bool map_next_key(int fd, const void *after, void *ret_key);
void map_set(int fd, const void *key, const void *value);

#endif
