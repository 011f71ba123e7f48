/*
 * An allocator for millions of small objects. Objects have no header, lie on huge pages once there
 * are many, and are all freed by one call. An object that is given back is reused for the next one
 * of its size. A zeroed struct arena is an empty arena. Only one thread may use arenas.
 */
#pragma once

#include <stddef.h>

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

/*
 * Returns zeroed memory. Returns NULL if there is none, or if all arenas together would exceed
 * memory_ceiling_bytes().
 */
void *arena_alloc(struct arena *arena, size_t size_bytes);

/* Frees one object. The size must be the one that it was allocated with. NULL is ignored. */
void arena_give(struct arena *arena, void *object, size_t size_bytes);

/* Frees all objects, and leaves the arena empty. */
void arena_done(struct arena *arena);

/* Asks the kernel for huge pages under a large allocation that is about to be filled. */
void prefer_huge_pages(void *memory, size_t size_bytes);
