/*
 * Remembers the names and paths that a chunk has stored in full, so that its later records can
 * refer to them by number.
 */
#pragma once

#include "recording/fields.h"

enum {
	KNOWN_TEXTS = 255,
	KNOWN_TEXT_SLOTS = 512,
	KNOWN_POOL_BYTES = 16384
};

struct known_texts {
	uint32_t count;
	uint16_t ends[KNOWN_TEXTS + 1]; /* Text N lies in `pool` from ends[N] to ends[N + 1]. */
	/* The writer's hash table holds each text's number plus one, and 0 in a free slot. */
	uint8_t slots[KNOWN_TEXT_SLOTS];
	char pool[KNOWN_POOL_BYTES];
};

void known_texts_clear(struct known_texts *known);

/* Returns the text's number plus 1, or 0 if it has none. */
uint32_t known_texts_write(struct known_texts *known, struct bytes text, struct buffer *out);

/* Gives the text the next number. Returns false if it is empty or there is no room. */
bool known_texts_add(struct known_texts *known, struct bytes text);

static inline bool known_texts_have_room(const struct known_texts *known, uint32_t count,
					 size_t size_bytes)
{
	return known->count + count <= KNOWN_TEXTS &&
	       size_bytes <= (size_t)KNOWN_POOL_BYTES - known->ends[known->count];
}

static inline struct bytes known_text(const struct known_texts *known, size_t number)
{
	return (struct bytes){ known->pool + known->ends[number],
			       (size_t)(known->ends[number + 1] - known->ends[number]) };
}

/*
 * Stores a new text as twice its length and then its bytes, and a known text as twice its number
 * plus one.
 */
FIELD_INLINE void field_known_text(struct fields *fields, struct known_texts *known,
				   struct bytes *text)
{
	if (fields->out) {
		known_texts_write(known, *text, fields->out);
		return;
	}
	const uint64_t code = fields_read_varint(fields);

	if (code % 2 == 0) {
		fields_read_bytes(fields, code / 2, text);
		known_texts_add(known, *text);
	} else if (code / 2 < known->count) {
		*text = known_text(known, code / 2);
	} else {
		fields->is_malformed = true;
	}
}
