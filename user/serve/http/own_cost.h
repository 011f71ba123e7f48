/* This reads from /proc what the daemon itself costs. */
#pragma once

#include "serve/exposition.h"

enum {
	BPF_DESCRIPTOR_LIMIT = 256
};

/* The process's descriptors of BPF maps and programs. */
struct bpf_descriptors {
	int fds[BPF_DESCRIPTOR_LIMIT];
	size_t count;
};

/* Call this once the capture has started. It looks at every descriptor, and there can be thousands.
 */
void own_cost_find_descriptors(struct bpf_descriptors *ret_found);

/* Fills in the CPU and the memory. What cannot be read stays zero. */
void own_cost_read(const struct bpf_descriptors *descriptors, struct own_measurements *own);
