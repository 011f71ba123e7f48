/*
 * Vector operations on two counters at once. The model updates all counters at most events, and a
 * plain loop over them takes twice as long.
 */
#pragma once

#include <stdint.h>
#include <string.h>

typedef uint64_t counter_pair __attribute__((vector_size(16)));
typedef uint32_t narrow_quad __attribute__((vector_size(16)));

static inline counter_pair pair_at(const uint64_t *values)
{
	counter_pair pair;

	memcpy(&pair, values, sizeof(pair));
	return pair;
}

static inline void store_pair(uint64_t *values, counter_pair pair)
{
	memcpy(values, &pair, sizeof(pair));
}

/* Returns the bits that are set in either counter. */
static inline uint64_t pair_bits(counter_pair pair)
{
	return pair[0] | pair[1];
}

static inline narrow_quad quad_at(const uint32_t *values)
{
	narrow_quad quad;

	memcpy(&quad, values, sizeof(quad));
	return quad;
}

/* Returns the low halves of four counters. */
static inline narrow_quad narrowed(const uint64_t *values)
{
	enum {
		LOW = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	};

	return __builtin_shufflevector((narrow_quad)pair_at(values),
				       (narrow_quad)pair_at(values + 2), LOW, LOW + 2, LOW + 4,
				       LOW + 6);
}
