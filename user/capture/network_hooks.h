/* Chooses among the programs of bpf/hooks/network.h, and tells how well they count. */
#pragma once

#include "capture/object.h"

bool is_network_hook(const struct bpf_program *program);

/* Returns whether this kernel needs that network hook. */
bool needs_network_hook(const struct object *object, const struct bpf_program *program);

/* Returns whether the hooks that are loaded see both sending and receiving. */
bool counts_network(const struct object *object);

/* Returns an upper bound on the calls whose bytes were missed because the kernel skipped a hook. */
uint64_t network_calls_missed(const struct object *object);
