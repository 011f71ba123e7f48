#include "base/vector.h"

#include <string.h>

#include "base/arena.h"

int vector_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
	const size_t grown = *capacity + *capacity / 2 + 2;
	const size_t count = needed > grown ? needed : grown;
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, count, item_bytes);
	if (!memory)
		return -ENOMEM;
	/* A vector that is large from the start is about to be filled, and will seldom move. */
	if (!*capacity)
		prefer_huge_pages(memory, count * item_bytes);
	memcpy(items, &memory, sizeof(memory));
	*capacity = count;
	return 0;
}
