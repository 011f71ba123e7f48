#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/arena.h"
#include "base/macros.h"

uint64_t hash_keys[2] = { 0x9e3779b97f4a7c15, 0xd6e8feb86659fd93 };

__attribute__((constructor)) static void choose_keys(void)
{
	/* Early in a boot there may be no entropy yet, and the fixed keys stay. */
	(void)!getrandom(hash_keys, sizeof(hash_keys), GRND_NONBLOCK);
}

static uint64_t load_bytes(const char *at, size_t size_bytes)
{
	uint64_t word = 0;

	memcpy(&word, at, size_bytes);
	return word;
}

static uint64_t mix_16_bytes(uint64_t hash, const char *at)
{
	return multiply_and_fold(load_bytes(at, 8) ^ hash_keys[0],
				 load_bytes(at + 8, 8) ^ hash_keys[1] ^ hash);
}

/* The last loads may overlap earlier ones, since loads of a fixed size are much faster. */
uint64_t hash_bytes(struct bytes bytes)
{
	const char *at = bytes.data;
	const size_t length = bytes.length;

	if (!length)
		return hash_pair(0, 0);
	if (length < 4)
		return hash_pair(load_bytes(at, 1) << 16 | load_bytes(at + length / 2, 1) << 8 |
					 load_bytes(at + length - 1, 1),
				 length);
	if (length < 8)
		return hash_pair(load_bytes(at, 4) << 32 | load_bytes(at + length - 4, 4), length);
	if (length < 16)
		return hash_pair(hash_pair(load_bytes(at, 8), load_bytes(at + length - 8, 8)),
				 length);
	const char *end = at + length;
	uint64_t even = hash_pair(length, 0);
	uint64_t odd = ~even;

	for (; end - at > 32; at += 32) {
		even = mix_16_bytes(even, at);
		odd = mix_16_bytes(odd, at + 16);
	}
	return hash_pair(mix_16_bytes(even, MIN(at, end - 16)), mix_16_bytes(odd, end - 16));
}

static void insert_slot(struct hash_set *set, struct hash_slot slot)
{
	size_t at = slot.hash & (set->capacity - 1);

	while (set->slots[at].item)
		at = (at + 1) & (set->capacity - 1);
	set->slots[at] = slot;
}

static int double_capacity(struct hash_set *set)
{
	struct hash_set larger = { .capacity = set->capacity ? set->capacity * 2 : 16,
				   .count = set->count };

	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	prefer_huge_pages(larger.slots, larger.capacity * sizeof(*larger.slots));
	for (size_t at = 0; at < set->capacity; at++)
		if (set->slots[at].item)
			insert_slot(&larger, set->slots[at]);
	free(set->slots);
	*set = larger;
	return 0;
}

int hash_set_add(struct hash_set *set, uint64_t hash, void *item)
{
	if (set->count >= set->capacity / 4 * 3 && double_capacity(set) < 0)
		return -ENOMEM;
	insert_slot(set, (struct hash_slot){ hash, item });
	set->count++;
	return 0;
}

void hash_set_remove(struct hash_set *set, uint64_t hash, const void *item)
{
	const size_t mask = set->capacity - 1;
	size_t vacant = hash & mask;

	if (!set->count)
		return;
	for (; set->slots[vacant].item != item; vacant = (vacant + 1) & mask)
		if (!set->slots[vacant].item)
			return;
	/*
	 * Later items move back into the vacant slot if their search passes through it. Marking the
	 * slot as deleted instead would slow down a set that lives long.
	 */
	for (size_t at = (vacant + 1) & mask; set->slots[at].item; at = (at + 1) & mask) {
		if (((at - set->slots[at].hash) & mask) >= ((at - vacant) & mask)) {
			set->slots[vacant] = set->slots[at];
			vacant = at;
		}
	}
	set->slots[vacant].item = NULL;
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
