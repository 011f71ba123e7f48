#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/arena.h"

static uint64_t keys[2] = { 0x9e3779b97f4a7c15, 0xd6e8feb86659fd93 };

__attribute__((constructor)) static void choose_keys(void)
{
	uint64_t random[2] = { 0 };

	if (getrandom(random, sizeof(random), GRND_NONBLOCK) == sizeof(random))
		memcpy(keys, random, sizeof(keys));
}

static uint64_t fold_product(uint64_t a, uint64_t b)
{
	const unsigned __int128 product = (unsigned __int128)a * b;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_pair(uint64_t a, uint64_t b)
{
	return fold_product(fold_product(a ^ keys[0], b ^ keys[1]), 0x9e3779b97f4a7c15);
}

uint64_t hash_bytes(struct bytes bytes)
{
	uint64_t hash = bytes.length;
	uint64_t words[2] = { 0 };
	size_t at = 0;

	for (; bytes.length - at > sizeof(words); at += sizeof(words)) {
		memcpy(words, bytes.data + at, sizeof(words));
		hash = fold_product(words[0] ^ keys[0], words[1] ^ keys[1] ^ hash);
	}
	if (bytes.length > at)
		memcpy(words, bytes.data + at, bytes.length - at);
	return hash_pair(words[0], words[1] ^ hash);
}

static void place(struct hash_set *set, struct hash_slot slot)
{
	size_t at = slot.hash & (set->capacity - 1);

	while (set->slots[at].item)
		at = (at + 1) & (set->capacity - 1);
	set->slots[at] = slot;
}

static int enlarge(struct hash_set *set)
{
	struct hash_set larger = { .capacity = set->capacity ? set->capacity * 2 : 16,
				   .count = set->count };

	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	prefer_huge_pages(larger.slots, larger.capacity * sizeof(*larger.slots));
	for (size_t at = 0; at < set->capacity; at++)
		if (set->slots[at].item)
			place(&larger, set->slots[at]);
	free(set->slots);
	*set = larger;
	return 0;
}

int hash_set_add(struct hash_set *set, uint64_t hash, void *item)
{
	if (set->count >= set->capacity / 4 * 3 && enlarge(set) < 0)
		return -ENOMEM;
	place(set, (struct hash_slot){ hash, item });
	set->count++;
	return 0;
}

void hash_set_remove(struct hash_set *set, uint64_t hash, const void *item)
{
	const size_t mask = set->capacity - 1;
	size_t hole = hash & mask;

	if (!set->count)
		return;
	for (; set->slots[hole].item != item; hole = (hole + 1) & mask)
		if (!set->slots[hole].item)
			return;
	/* Later items of the run move up, so that no tombstones gather in a long-lived set. */
	for (size_t at = (hole + 1) & mask; set->slots[at].item; at = (at + 1) & mask) {
		if (((at - set->slots[at].hash) & mask) >= ((at - hole) & mask)) {
			set->slots[hole] = set->slots[at];
			hole = at;
		}
	}
	set->slots[hole].item = NULL;
	set->count--;
}

void *hash_set_next(const struct hash_set *set, size_t *position)
{
	while (*position < set->capacity) {
		void *item = set->slots[(*position)++].item;

		if (item)
			return item;
	}
	return NULL;
}

void hash_set_done(struct hash_set *set)
{
	free(set->slots);
	*set = (struct hash_set){ 0 };
}
