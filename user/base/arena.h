/*
 * Memory for millions of small objects: no header on each, huge pages once there are many, and one
 * call frees them all. What is given back is reused for its own size. A zeroed arena is empty.
 */
#pragma once

#include <stddef.h>

enum {
	ARENA_GRAIN_BYTES = 8,
	ARENA_SMALL_BYTES = 1024
};

struct arena_block;

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left_bytes;
	size_t total_bytes;
	void *given_back[ARENA_SMALL_BYTES / ARENA_GRAIN_BYTES + 1];
};

/* Zeroed memory, or NULL. All arenas together get memory_ceiling_bytes(). For one thread only. */
void *arena_alloc(struct arena *arena, size_t size_bytes);

/* The size is the one that it was taken with. NULL is ignored. */
void arena_give(struct arena *arena, void *object, size_t size_bytes);
void arena_done(struct arena *arena);

/* Asks for huge pages under a large allocation that is about to be filled. */
void prefer_huge_pages(void *memory, size_t size_bytes);
