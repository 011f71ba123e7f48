/*
 * A hash set of pointers, with linear probing. The caller owns the items, computes their hashes and
 * compares them. A zeroed set is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

struct hash_slot {
	uint64_t hash;
	void *item;
};

struct hash_set {
	struct hash_slot *slots;
	size_t capacity;
	size_t count;
};

typedef bool hash_matches(const void *item, const void *key);

/*
 * hash_pair() and hash_bytes() mix in these keys, which are random in each run, so that nobody can
 * craft a recording whose items all collide.
 */
extern uint64_t hash_keys[2];

static inline uint64_t multiply_and_fold(uint64_t a, uint64_t b)
{
	const unsigned __int128 product = (unsigned __int128)a * b;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	return multiply_and_fold(multiply_and_fold(a ^ hash_keys[0], b ^ hash_keys[1]),
				 0x9e3779b97f4a7c15);
}

uint64_t hash_bytes(struct bytes bytes);

/* Returns 0 or -ENOMEM. The item must not be in the set. */
int hash_set_add(struct hash_set *set, uint64_t hash, void *item);
void hash_set_remove(struct hash_set *set, uint64_t hash, const void *item);
void hash_set_done(struct hash_set *set);

/* Returns the next item, in no particular order, or NULL at the end. Start `*position` at 0. */
void *hash_set_next(const struct hash_set *set, size_t *position);

static inline void *hash_set_find(const struct hash_set *set, uint64_t hash, hash_matches *matches,
				  const void *key)
{
	if (!set->count)
		return NULL;
	for (size_t at = hash;; at++) {
		const struct hash_slot *slot = &set->slots[at & (set->capacity - 1)];

		if (!slot->item || (slot->hash == hash && matches(slot->item, key)))
			return slot->item;
	}
}
