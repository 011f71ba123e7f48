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

/*
 * AddressSanitizer sees a block as one allocation. So that it catches the misuse of single objects,
 * all of a block is poisoned except the objects in use, and a red zone follows each object.
 */
#ifdef UNDER_ASAN
#include <sanitizer/asan_interface.h>
#define RED_ZONE_BYTES 32
#else
#define RED_ZONE_BYTES 0
#define ASAN_POISON_MEMORY_REGION(memory, size_bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size_bytes) ((void)0)
#endif

/* A block holds either many small objects or one large one. They follow this header. */
struct arena_block {
	struct arena_block *next;
	struct arena_block *previous;
	size_t size_bytes;
};

/* The size of all arenas together. Its ceiling is the only memory limit of a capturing command. */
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

/*
 * Starts a new block for small objects. Blocks grow with the arena. Only the whole huge pages of a
 * large block are used, because its two ends would be faulted in page by page.
 */
static __attribute__((noinline)) bool refill(struct arena *arena)
{
	size_t block_bytes =
		MIN(arena->total_bytes + FIRST_BLOCK_BYTES, (size_t)LARGEST_BLOCK_BYTES);

	/* Round up to the smallest block that gets huge pages, because they save faults. */
	if (block_bytes >= HUGE_PAGE_BYTES)
		block_bytes = MAX(block_bytes, (size_t)LEAST_HUGE_BYTES);
	char *fresh = add_block(arena, block_bytes);

	if (!fresh)
		return false;
	ASAN_POISON_MEMORY_REGION(fresh, block_bytes);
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
	return size_bytes <= ARENA_SMALL_BYTES;
}

/* Takes the first object off a free list that is not empty, and zeroes it. */
static void *pop_free_object(struct arena *arena, size_t grains)
{
	const size_t rounded_bytes = grains * ARENA_GRAIN_BYTES;
	void *object = arena->free_lists[grains];

	ASAN_UNPOISON_MEMORY_REGION(object, rounded_bytes);
	memcpy(&arena->free_lists[grains], object, sizeof(object));
	memset(object, 0, rounded_bytes);
	ASAN_POISON_MEMORY_REGION(object, rounded_bytes);
	return object;
}

/* Links the object into the free list for its size, through its first bytes. */
static void push_free_object(struct arena *arena, void *object, size_t size_bytes)
{
	const size_t grains = arena_grains_of(size_bytes);

#ifdef UNDER_ASAN
	/* This write is reported if the object is free already, or smaller than the caller says. */
	memset(object, 0xdd, size_bytes);
#endif
	ASAN_UNPOISON_MEMORY_REGION(object, sizeof(object));
	memcpy(object, &arena->free_lists[grains], sizeof(object));
	ASAN_POISON_MEMORY_REGION(object, grains * ARENA_GRAIN_BYTES);
	arena->free_lists[grains] = object;
}

void *arena_alloc_slowly(struct arena *arena, size_t size_bytes)
{
	if (!is_small(size_bytes))
		return add_block(arena, size_bytes);
	const size_t grains = arena_grains_of(size_bytes);
	const size_t stride_bytes = grains * ARENA_GRAIN_BYTES + RED_ZONE_BYTES;
	void *object;

	if (arena->free_lists[grains]) {
		object = pop_free_object(arena, grains);
	} else {
		if (arena->left_bytes < stride_bytes && !refill(arena))
			return NULL;
		object = arena->next;
		arena->next += stride_bytes;
		arena->left_bytes -= stride_bytes;
	}
	ASAN_UNPOISON_MEMORY_REGION(object, size_bytes);
	return object;
}

void arena_give_slowly(struct arena *arena, void *object, size_t size_bytes)
{
	if (is_small(size_bytes)) {
		push_free_object(arena, object, size_bytes);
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
