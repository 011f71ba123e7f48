/*
 * The numbers of short records. One of N bytes has N - 1 zeros and a one in its lowest bits, and
 * its value above them. That is as short as a varint, but needs no branch for each byte. A first
 * byte of zero is followed by all 64 bits.
 */
#pragma once

#include <endian.h>

#include "recording/fields.h"

enum {
	NUMBER_WORD_BYTES = sizeof(uint64_t),
	NUMBER_BITS_PER_BYTE = 7
};

static inline void write_number(struct buffer *out, uint64_t value)
{
	if (!buffer_reserve(out, 1 + NUMBER_WORD_BYTES))
		return;
	char *const at = out->data + out->length;

	/* Most numbers fit in one byte, and then their size need not be computed. */
	if (value < 1U << NUMBER_BITS_PER_BYTE) {
		out->length++;
		*at = (char)(2 * value + 1);
		return;
	}
	const uint32_t size_bytes =
		(uint32_t)(63 - __builtin_clzll(value)) / NUMBER_BITS_PER_BYTE + 1;
	const bool is_whole = size_bytes > NUMBER_WORD_BYTES;
	const uint64_t word = htole64(is_whole ? value : (2 * value + 1) << (size_bytes - 1));

	out->length += is_whole ? 1 + NUMBER_WORD_BYTES : size_bytes;
	*at = 0;
	memcpy(at + is_whole, &word, sizeof(word));
}

/* Reads any number. Moves `*at` past it, or sets it to NULL if it runs past `end`. */
uint64_t read_number_slowly(const uint8_t **at, const uint8_t *end);

FIELD_INLINE uint64_t read_number(struct fields *fields)
{
	/* Indexed by the length, this keeps the bytes that belong to the number. */
	static const uint64_t masks[NUMBER_WORD_BYTES + 1] = {
		0,
		0xff,
		0xffff,
		0xffffff,
		0xffffffff,
		0xffffffffff,
		0xffffffffffff,
		0xffffffffffffff,
		0xffffffffffffffff,
	};
	const uint8_t *at = fields->at;
	const uintptr_t last_word_at = (uintptr_t)fields->end - NUMBER_WORD_BYTES;
	uint64_t word;

	if (__builtin_expect((uintptr_t)at > last_word_at || !*at, false)) {
		/* Working on a copy lets the caller's cursor stay in registers. */
		const uint8_t *after = at;

		word = read_number_slowly(&after, fields->end);
		fields->is_malformed |= !after;
		fields->at = after ?: fields->end;
		return word;
	}
	memcpy(&word, at, sizeof(word));
	word = le64toh(word);
	const uint32_t size_bytes = (uint32_t)__builtin_ctzll(word) + 1;

	fields->at += size_bytes;
	return (word & masks[size_bytes]) >> size_bytes;
}
