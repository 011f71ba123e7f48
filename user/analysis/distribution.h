/* The spread of a set of values. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Percentile p is the sorted value at index floor(n * p), as in `llvm-xray account`. */
struct distribution {
	uint64_t count; /* with none, the rest means nothing */
	uint64_t min;
	uint64_t median;
	uint64_t p90;
	uint64_t p99;
	uint64_t max;
	uint64_t mean;
	uint64_t deviation; /* of the population: these are all the values, not a sample */
};

/* Sorts the values. */
struct distribution distribution_of(uint64_t *values, size_t count);
