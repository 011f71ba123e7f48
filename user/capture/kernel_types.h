/*
 * The few types of the kernel's BTF that the programs read. libbpf goes through all 150,000 for
 * each struct that it relocates, which is a quarter of a capture's start; this goes through once.
 */
#pragma once

#include "base/buffer.h"

struct wanted_struct {
	const char *name; /* a flavour, from "___" on, is ignored */
	uint32_t id;	  /* becomes the first such struct's id in the whole, or 0 */
};

/*
 * Appends a BTF file of the structs with those names and all that they hold by value. Returns 0,
 * -ENOMEM, or -EBADMSG if `whole` is not BTF as this knows it.
 */
int reduce_btf(struct bytes whole, struct wanted_struct *wanted, size_t count, struct buffer *out);

/* The same from the running kernel's, written to `fd`. */
int write_kernel_types(int fd, struct wanted_struct *wanted, size_t count);
