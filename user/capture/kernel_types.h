/*
 * Finds types in the kernel's BTF, and makes a small BTF file of only the structs that the programs
 * read. For each struct that libbpf relocates, it searches all 150,000 types of the kernel. Giving
 * it the small file saves a quarter of a capture's start-up time.
 */
#pragma once

#include "base/buffer.h"

struct wanted_type {
	const char *name; /* a suffix from "___" on is ignored */
	uint32_t kind;	  /* a BTF_KIND_ value; 0 stands for a struct */
	uint32_t id;	  /* becomes the first such type's id in the kernel's BTF, or stays 0 */
};

/*
 * Finds the wanted types in `whole`. If `out` is given, appends to it a BTF file with the structs
 * among them and all that they hold by value. Returns 0, -ENOMEM, or -EBADMSG if `whole` is not
 * understood.
 */
int reduce_btf(struct bytes whole, struct wanted_type *wanted, size_t count, struct buffer *out);

/* Does the same with the running kernel's BTF. */
int find_kernel_types(struct wanted_type *wanted, size_t count, struct buffer *out);
