/*
 * A cursor that either writes fields or reads them, so that each record's layout is stated once.
 * Reading past a record's end gives zeros, so a field that is added later reads as zero in older
 * recordings.
 */
#pragma once

#include "base/buffer.h"

struct fields {
	struct buffer *out; /* This is NULL when reading. */
	const uint8_t *at;
	const uint8_t *end;
	bool is_malformed;
};

/* Inlining lets the compiler drop the writing branches from the reader, and the reverse. */
#define FIELD_INLINE static inline __attribute__((always_inline))

/* These two are not inlined, which halves the time that it takes to compile the codec. */
void write_varint(struct buffer *out, uint64_t value);

/* Moves `*at` past the number, or sets it to NULL if the number is malformed. */
uint64_t read_long_varint(const uint8_t **at, const uint8_t *end);

FIELD_INLINE uint64_t fields_read_varint(struct fields *fields)
{
	uint64_t value = 0;

	if (fields->at == fields->end)
		return 0;
	if (*fields->at < 0x80)
		return *fields->at++;
	/* This is a fast path for numbers of two to four bytes. */
	if (fields->end - fields->at >= 4 &&
	    (fields->at[1] & fields->at[2] & fields->at[3]) < 0x80) {
		value = (fields->at[0] & 0x7fU) | (fields->at[1] & 0x7fU) << 7;
		fields->at += 2;
		if (fields->at[-1] >= 0x80)
			value |= (*fields->at++ & 0x7fU) << 14;
		if (fields->at[-1] >= 0x80)
			value |= (uint64_t)*fields->at++ << 21;
		return value;
	}
	/* Working on a copy lets the caller's cursor stay in registers. */
	const uint8_t *at = fields->at;

	value = read_long_varint(&at, fields->end);
	fields->is_malformed |= !at;
	fields->at = at ?: fields->end;
	return value;
}

/* Moves the sign of a difference to its lowest bit, so that a small one stays short. */
static inline uint64_t fold_sign(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

/* Returns the signed number whose sign is in the lowest bit of `folded`. */
static inline uint64_t unfold_sign(uint64_t folded)
{
	return folded >> 1 ^ -(folded & 1);
}

FIELD_INLINE void field_u64(struct fields *fields, uint64_t *value)
{
	if (fields->out)
		write_varint(fields->out, *value);
	else
		*value = fields_read_varint(fields);
}

FIELD_INLINE void field_u32(struct fields *fields, uint32_t *value)
{
	if (fields->out)
		write_varint(fields->out, *value);
	else
		*value = (uint32_t)fields_read_varint(fields);
}

/* Stores the difference from `base`. */
FIELD_INLINE void field_delta(struct fields *fields, uint64_t *value, uint64_t base)
{
	if (fields->out)
		write_varint(fields->out, fold_sign(*value - base));
	else
		*value = base + unfold_sign(fields_read_varint(fields));
}

FIELD_INLINE void field_delta32(struct fields *fields, uint32_t *value, uint32_t base)
{
	uint64_t wide = fields->out ? *value : 0;

	field_delta(fields, &wide, base);
	if (!fields->out)
		*value = (uint32_t)wide;
}

FIELD_INLINE void fields_read_bytes(struct fields *fields, uint64_t length, struct bytes *ret_bytes)
{
	if (length > (uint64_t)(fields->end - fields->at)) {
		fields->is_malformed = true;
		length = 0;
	}
	*ret_bytes = (struct bytes){ (const char *)fields->at, length };
	fields->at += length;
}

FIELD_INLINE void field_bytes(struct fields *fields, struct bytes *bytes)
{
	if (fields->out) {
		write_varint(fields->out, bytes->length);
		buffer_add_bytes(fields->out, *bytes);
	} else {
		fields_read_bytes(fields, fields_read_varint(fields), bytes);
	}
}

/*
 * Stores a value that is usually a multiple of `unit`. A multiple is stored as twice the quotient,
 * and any other value as 1 followed by the value, so nothing is lost.
 */
FIELD_INLINE void field_round(struct fields *fields, uint64_t *value, uint64_t unit)
{
	uint64_t code = !fields->out ? 0 : *value % unit ? 1 : *value / unit * 2;

	field_u64(fields, &code);
	if (code % 2)
		field_u64(fields, value);
	else if (!fields->out)
		*value = code / 2 * unit;
}

/*
 * Stores a mask of the values that are not zero, and then those values. A reader skips any beyond
 * `count`, which a later version wrote.
 */
FIELD_INLINE void field_sparse(struct fields *fields, uint64_t *values, uint32_t count)
{
	uint64_t mask = 0;

	for (uint32_t at = 0; fields->out && at < count; at++)
		mask |= (uint64_t)(values[at] != 0) << at;
	if (!fields->out)
		memset(values, 0, count * sizeof(*values));
	field_u64(fields, &mask);
	for (; mask; mask &= mask - 1) {
		const uint32_t at = (uint32_t)__builtin_ctzll(mask);
		uint64_t unknown = 0;

		field_u64(fields, at < count ? &values[at] : &unknown);
	}
}
