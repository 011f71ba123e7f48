/* Sixteen bytes at a time. Comparing rows gives -1 in the places where it holds, and 0 elsewhere.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

typedef int8_t byte_row __attribute__((vector_size(16)));

static inline byte_row row_at(const char *at)
{
	byte_row row;

	memcpy(&row, at, sizeof(row));
	return row;
}

/* The first place that is not zero, or the row's size. */
static inline size_t row_first(byte_row row)
{
	uint64_t halves[2];

	memcpy(halves, &row, sizeof(halves));
	if (!(halves[0] | halves[1]))
		return sizeof(row);
	return (halves[0] ? 0 : sizeof(*halves)) +
	       (size_t)__builtin_ctzll(le64toh(halves[0] ?: halves[1])) / 8;
}
