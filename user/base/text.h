/* Interned, counted strings. Within one pool, equal interned texts are the same pointer. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"

struct text {
	uint32_t references;
	uint32_t length;
	char data[]; /* with a NUL after it */
};

struct text_pool {
	struct hash_set texts;
	struct arena memory;
};

/* Returns a new reference, or NULL if memory ran out. */
struct text *text_intern(struct text_pool *pool, struct bytes bytes);

/* The same for a text of its own, which no other call will give. */
struct text *text_copy(struct text_pool *pool, struct bytes bytes);
void text_release(struct text_pool *pool, struct text *text);

/* Frees every text, whatever its count. */
void text_pool_done(struct text_pool *pool);

static inline struct text *text_keep(struct text *text)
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
