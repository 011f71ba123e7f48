/* Gives each distinct pointer a number, counted from 0 in the order of first use. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"

struct numbering {
	struct hash_set entries;
	struct arena memory;
};

/* Returns the key's number, which is `entries.count - 1` for a new key, or -ENOMEM. */
int64_t numbering_get(struct numbering *numbering, const void *key);
void numbering_done(struct numbering *numbering);
