#include "recording/fields.h"

void write_varint(struct buffer *out, uint64_t value)
{
	buffer_add_varint(out, value);
}

uint64_t read_long_varint(const uint8_t **at, const uint8_t *end)
{
	uint64_t value = 0;

	for (uint32_t shift = 0; shift < 64 && *at != end; shift += 7) {
		const uint8_t byte = *(*at)++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	*at = NULL;
	return 0;
}
