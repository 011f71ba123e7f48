/* A binary heap of indexes, in an array that the caller provides. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_item {
	double key;
	uint32_t index;
};

/* The item with the lowest key is first. Each heap has room for all that can be in it at once. */
struct heap {
	struct heap_item *items;
	uint32_t count;
};

static inline bool comes_before(struct heap_item a, struct heap_item b)
{
	return a.key < b.key || (a.key == b.key && a.index < b.index);
}

static inline void heap_push(struct heap *heap, double key, uint32_t index)
{
	const struct heap_item item = { key, index };
	uint32_t at = heap->count++;

	for (; at && comes_before(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
}

static inline uint32_t heap_pop(struct heap *heap)
{
	struct heap_item *items = heap->items;
	const uint32_t first = items[0].index;
	const struct heap_item last = items[--heap->count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && items[child + 1].key < items[child].key;
		if (!comes_before(items[child], last))
			break;
		items[at] = items[child];
	}
	items[at] = last;
	return first;
}
