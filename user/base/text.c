#include "base/text.h"

static bool text_matches(const void *text, const void *bytes)
{
	return bytes_equal(text_bytes(text), *(const struct bytes *)bytes);
}

static size_t size_of_text(size_t length)
{
	return offsetof(struct text, data) + length + 1;
}

struct text *text_copy(struct text_pool *pool, struct bytes bytes)
{
	struct text *text = bytes.length < UINT32_MAX ?
				    arena_alloc_dirty(&pool->memory, size_of_text(bytes.length)) :
				    NULL;

	if (!text)
		return NULL;
	text->references = 1;
	text->length = (uint32_t)bytes.length;
	text->is_interned = false;
	text->data[bytes.length] = '\0';
	if (bytes.length)
		memcpy(text->data, bytes.data, bytes.length);
	return text;
}

struct text *text_intern(struct text_pool *pool, struct bytes bytes)
{
	const uint64_t hash = hash_bytes(bytes);
	struct text *text = hash_set_find(&pool->texts, hash, text_matches, &bytes);

	if (text)
		return text_ref(text);
	text = text_copy(pool, bytes);
	if (!text || hash_set_add(&pool->texts, hash, text) < 0)
		return NULL;
	text->is_interned = true;
	return text;
}

void text_free(struct text_pool *pool, struct text *text)
{
	if (text->is_interned)
		hash_set_remove(&pool->texts, hash_bytes(text_bytes(text)), text);
	arena_give(&pool->memory, text, size_of_text(text->length));
}

void text_pool_done(struct text_pool *pool)
{
	arena_done(&pool->memory);
	hash_set_done(&pool->texts);
}
