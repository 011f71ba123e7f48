/*
 * An allocator for millions of small objects. Objects have no header, lie on huge pages once there
 * are many, and are all freed by one call. An object that is given back is reused for the next one
 * of its size. A zeroed struct arena is an empty arena. Only one thread may use arenas.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* gcc and clang announce AddressSanitizer in different ways. */
#if defined(__SANITIZE_ADDRESS__)
#define UNDER_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define UNDER_ASAN
#endif
#endif

enum {
	ARENA_GRAIN_BYTES = 8,	 /* Sizes are rounded up to a multiple of this. */
	ARENA_SMALL_BYTES = 1024 /* A larger object gets a block of its own. */
};

struct arena_block;

struct arena {
	struct arena_block *blocks;
	char *next;	    /* the unused part of the newest block of small objects */
	size_t left_bytes;  /* the size of that part */
	size_t total_bytes; /* the size of all blocks of small objects */
	void *free_lists[ARENA_SMALL_BYTES / ARENA_GRAIN_BYTES + 1]; /* indexed by size in grains */
};

/* These handle the cases that the functions below do not handle inline. */
void *arena_alloc_slowly(struct arena *arena, size_t size_bytes);
void arena_give_slowly(struct arena *arena, void *object, size_t size_bytes);

/* Returns how many grains an object occupies. Even an empty one has room for a pointer. */
static inline size_t arena_grains_of(size_t size_bytes)
{
	return (size_bytes + ARENA_GRAIN_BYTES - 1) / ARENA_GRAIN_BYTES ?: 1;
}

/* Under AddressSanitizer, every object must be poisoned when it is given back. */
static inline bool arena_reuses_inline(size_t size_bytes)
{
#ifdef UNDER_ASAN
	return (void)size_bytes, false;
#else
	return size_bytes <= ARENA_SMALL_BYTES;
#endif
}

static inline bool arena_has_free(const struct arena *arena, size_t size_bytes)
{
	return arena_reuses_inline(size_bytes) && arena->free_lists[arena_grains_of(size_bytes)];
}

/*
 * Returns memory with any contents. Returns NULL if there is none, or if all arenas together would
 * exceed memory_ceiling_bytes().
 */
static inline void *arena_alloc_dirty(struct arena *arena, size_t size_bytes)
{
	const size_t grains = arena_grains_of(size_bytes);

	if (!arena_has_free(arena, size_bytes))
		return arena_alloc_slowly(arena, size_bytes);
	void *object = arena->free_lists[grains];

	memcpy(&arena->free_lists[grains], object, sizeof(object));
	/* To prefetch NULL, the processor would search the page tables every time. */
	__builtin_prefetch(arena->free_lists[grains] ?: object);
	return object;
}

/* Does the same, but the memory is zeroed. */
static inline void *arena_alloc(struct arena *arena, size_t size_bytes)
{
	size_t rounded_bytes = arena_grains_of(size_bytes) * ARENA_GRAIN_BYTES;

	if (!arena_has_free(arena, size_bytes))
		return arena_alloc_slowly(arena, size_bytes);
	/* This hides the size. If gcc knew it, it would use an instruction that is slow to start.
	 */
	__asm__("" : "+r"(rounded_bytes));
	return memset(arena_alloc_dirty(arena, size_bytes), 0, rounded_bytes);
}

/* Frees one object. The size must be the one that it was allocated with. NULL is ignored. */
static inline void arena_give(struct arena *arena, void *object, size_t size_bytes)
{
	if (!object)
		return;
	if (!arena_reuses_inline(size_bytes)) {
		arena_give_slowly(arena, object, size_bytes);
		return;
	}
	memcpy(object, &arena->free_lists[arena_grains_of(size_bytes)], sizeof(object));
	arena->free_lists[arena_grains_of(size_bytes)] = object;
}

/* Frees all objects, and leaves the arena empty. */
void arena_done(struct arena *arena);

/* Asks the kernel for huge pages under a large allocation that is about to be filled. */
void prefer_huge_pages(void *memory, size_t size_bytes);
