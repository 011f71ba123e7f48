#include "base/vector.h"

#include <string.h>

int vector_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
	const size_t grown = *capacity + *capacity / 2 + 2;
	const size_t count = needed > grown ? needed : grown;
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, count, item_bytes);
	if (!memory)
		return -ENOMEM;
	memcpy(items, &memory, sizeof(memory));
	*capacity = count;
	return 0;
}
