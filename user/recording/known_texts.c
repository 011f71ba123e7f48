#include "recording/known_texts.h"

#include "base/hash.h"

void known_texts_clear(struct known_texts *known)
{
	known->count = 0;
	memset(known->slots, 0, sizeof(known->slots));
}

bool known_texts_add(struct known_texts *known, struct bytes text)
{
	const size_t used_bytes = known->ends[known->count];

	if (!text.length || !known_texts_have_room(known, 1, text.length))
		return false;
	memcpy(known->pool + used_bytes, text.data, text.length);
	known->ends[++known->count] = (uint16_t)(used_bytes + text.length);
	return true;
}

uint32_t known_texts_write(struct known_texts *known, struct bytes text, struct buffer *out)
{
	size_t slot = hash_bytes(text) % KNOWN_TEXT_SLOTS;

	for (; known->slots[slot]; slot = (slot + 1) % KNOWN_TEXT_SLOTS) {
		const size_t number = known->slots[slot] - 1U;

		if (bytes_equal(known_text(known, number), text)) {
			buffer_add_varint(out, 2 * number + 1);
			return known->slots[slot];
		}
	}
	if (known_texts_add(known, text))
		known->slots[slot] = (uint8_t)known->count;
	buffer_add_varint(out, 2 * text.length);
	buffer_add_bytes(out, text);
	return known->slots[slot];
}
