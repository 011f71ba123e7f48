/*
 * Strings with reference counts. A pool keeps one copy of each interned string, so two from the
 * same pool are equal exactly if their pointers are.
 */
#pragma once

#include "base/arena.h"
#include "base/hash.h"

struct text {
	uint32_t references;
	uint32_t length;
	bool is_interned;
	char data[]; /* A NUL follows the last byte. */
};

struct text_pool {
	struct hash_set texts;
	struct arena memory;
};

/* Returns a new reference to the pool's copy of these bytes, or NULL if memory ran out. */
struct text *text_intern(struct text_pool *pool, struct bytes bytes);

/* Makes a text that is not interned, so no other call returns the same pointer. */
struct text *text_copy(struct text_pool *pool, struct bytes bytes);

/* This is the slow path of text_release(). */
void text_free(struct text_pool *pool, struct text *text);

/* Drops a reference. The text may be NULL. */
static inline void text_release(struct text_pool *pool, struct text *text)
{
	if (text && !--text->references)
		text_free(pool, text);
}

/* Frees every text, even those that still have references. */
void text_pool_done(struct text_pool *pool);

/* Adds a reference. The text may be NULL. */
static inline struct text *text_ref(struct text *text)
{
	if (text)
		text->references++;
	return text;
}

/* A missing text gives bytes whose data is NULL. */
static inline struct bytes text_bytes(const struct text *text)
{
	return text ? (struct bytes){ text->data, text->length } : (struct bytes){ 0 };
}
