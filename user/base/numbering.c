#include "base/numbering.h"

#include <errno.h>

struct entry {
	const void *key;
	int64_t number;
};

static bool has_key(const void *entry, const void *key)
{
	return ((const struct entry *)entry)->key == key;
}

int64_t numbering_get(struct numbering *numbering, const void *key)
{
	const uint64_t hash = hash_pair((uintptr_t)key, 0);
	struct entry *entry = hash_set_find(&numbering->entries, hash, has_key, key);

	if (entry)
		return entry->number;
	entry = arena_alloc(&numbering->memory, sizeof(*entry));
	if (!entry || hash_set_add(&numbering->entries, hash, entry) < 0)
		return -ENOMEM;
	*entry = (struct entry){ key, (int64_t)numbering->entries.count - 1 };
	return entry->number;
}

void numbering_done(struct numbering *numbering)
{
	hash_set_done(&numbering->entries);
	arena_done(&numbering->memory);
}
