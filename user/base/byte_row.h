/*
 * A row is a SIMD vector of sixteen bytes, for scanning text quickly. A comparison such as `row ==
 * ' '` gives a row with -1 where the comparison is true, and 0 elsewhere.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

typedef int8_t byte_row __attribute__((vector_size(16)));

/* Loads sixteen bytes from an address that need not be aligned. */
static inline byte_row row_at(const char *at)
{
	byte_row row;

	memcpy(&row, at, sizeof(row));
	return row;
}

/* Returns the index of the first byte for which a comparison held, or 16 if it held for none. */
static inline size_t row_first(byte_row row)
{
#ifdef __SSE2__
	typedef char plain_row __attribute__((vector_size(16)));

	return (size_t)__builtin_ctz((uint32_t)__builtin_ia32_pmovmskb128((plain_row)row) |
				     1U << 16);
#else
	uint64_t halves[2];

	memcpy(halves, &row, sizeof(halves));
	if (!(halves[0] | halves[1]))
		return sizeof(row);
	return (halves[0] ? 0 : sizeof(*halves)) +
	       (size_t)__builtin_ctzll(le64toh(halves[0] ?: halves[1])) / 8;
#endif
}
