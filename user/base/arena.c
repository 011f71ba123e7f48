#include "base/arena.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/memory_limit.h"

enum {
	FIRST_BLOCK_BYTES = 16 << 10,
	HUGE_PAGE_BYTES = 2 << 20,
	LEAST_HUGE_BYTES = 3 * HUGE_PAGE_BYTES,
	LARGEST_BLOCK_BYTES = 32 << 20
};

/* Under the address sanitizer each object is a block of its own, so that misuse is still caught. */
#if defined(__SANITIZE_ADDRESS__)
#define POOLS_OBJECTS false
#elif defined(__has_feature)
#define POOLS_OBJECTS !__has_feature(address_sanitizer)
#else
#define POOLS_OBJECTS true
#endif

struct arena_block {
	struct arena_block *next;
	struct arena_block *previous;
	size_t size_bytes;
};

/* The commands that capture have no limit on their memory but this one, on all arenas together. */
static size_t all_arenas_bytes;

static bool fits_in_memory(size_t size_bytes)
{
	return size_bytes <= saturating_sub(memory_ceiling_bytes(), all_arenas_bytes);
}

static void free_block(struct arena_block *block)
{
	all_arenas_bytes -= block->size_bytes;
	free(block);
}

void prefer_huge_pages(void *memory, size_t size_bytes)
{
	const size_t skipped_bytes = -(uintptr_t)memory % HUGE_PAGE_BYTES;

	if (size_bytes >= LEAST_HUGE_BYTES)
		(void)madvise((char *)memory + skipped_bytes,
			      (size_bytes - skipped_bytes) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
			      MADV_HUGEPAGE);
}

static void *add_block(struct arena *arena, size_t size_bytes)
{
	struct arena_block *block =
		fits_in_memory(size_bytes) ? calloc(1, sizeof(*block) + size_bytes) : NULL;

	if (!block)
		return NULL;
	prefer_huge_pages(block, size_bytes);
	all_arenas_bytes += block->size_bytes = size_bytes;
	block->next = arena->blocks;
	if (block->next)
		block->next->previous = block;
	arena->blocks = block;
	return block + 1;
}

/* Of a large block, only the whole huge pages are used: its ends would be faulted in page by page.
 */
static __attribute__((noinline)) bool refill(struct arena *arena)
{
	size_t block_bytes =
		MIN(arena->total_bytes + FIRST_BLOCK_BYTES, (size_t)LARGEST_BLOCK_BYTES);
	char *fresh = add_block(arena, block_bytes);

	if (!fresh)
		return false;
	arena->total_bytes += block_bytes;
	if (block_bytes >= LEAST_HUGE_BYTES) {
		const size_t skipped_bytes = -(uintptr_t)fresh % HUGE_PAGE_BYTES;

		fresh += skipped_bytes;
		block_bytes = (block_bytes - skipped_bytes) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
	}
	arena->next = fresh;
	arena->left_bytes = block_bytes;
	return true;
}

static bool is_small(size_t size_bytes)
{
	return POOLS_OBJECTS && size_bytes <= ARENA_SMALL_BYTES;
}

static size_t grains_of(size_t size_bytes)
{
	return (size_bytes + ARENA_GRAIN_BYTES - 1) / ARENA_GRAIN_BYTES ?: 1;
}

void *arena_alloc(struct arena *arena, size_t size_bytes)
{
	if (!is_small(size_bytes))
		return add_block(arena, size_bytes);
	const size_t grains = grains_of(size_bytes);
	void *object = arena->given_back[grains];

	size_bytes = grains * ARENA_GRAIN_BYTES;
	if (object) {
		memcpy(&arena->given_back[grains], object, sizeof(object));
		/* For memset() of so little, gcc uses an instruction that is slow to start. */
		explicit_bzero(object, size_bytes);
		return object;
	}
	if (arena->left_bytes < size_bytes && !refill(arena))
		return NULL;
	object = arena->next;
	arena->next += size_bytes;
	arena->left_bytes -= size_bytes;
	return object;
}

void arena_give(struct arena *arena, void *object, size_t size_bytes)
{
	if (!object)
		return;
	if (is_small(size_bytes)) {
		memcpy(object, &arena->given_back[grains_of(size_bytes)], sizeof(object));
		arena->given_back[grains_of(size_bytes)] = object;
		return;
	}
	struct arena_block *block = (struct arena_block *)object - 1;

	if (block->next)
		block->next->previous = block->previous;
	if (block->previous)
		block->previous->next = block->next;
	else
		arena->blocks = block->next;
	free_block(block);
}

void arena_done(struct arena *arena)
{
	for (struct arena_block *block = arena->blocks, *next; block; block = next) {
		next = block->next;
		free_block(block);
	}
	*arena = (struct arena){ 0 };
}
