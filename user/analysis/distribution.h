/* Computes the percentiles, mean and deviation of a set of values. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Percentile p is the sorted value at index floor(n * p), as in `llvm-xray account`. */
struct distribution {
	uint64_t count; /* if it is 0, the other members mean nothing */
	uint64_t min;
	uint64_t median;
	uint64_t p90;
	uint64_t p99;
	uint64_t max;
	uint64_t mean;
	uint64_t deviation; /* of the population: these are all the values, not a sample */
};

/* This changes the order of the values. */
struct distribution distribution_of(uint64_t *values, size_t count);
