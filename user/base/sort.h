/* A radix sort, for arrays of numbers too large for qsort() to be quick. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sorts into ascending order, in place and in linear time. */
void sort_numbers(uint64_t *values, size_t count);

/* Sorts only so far that each of those places, which point into `values`, gets its right value. */
void sort_numbers_at(uint64_t *values, size_t count, const uint64_t *const *places,
		     size_t place_count);

/* Moves one of each hash that occurs more than once to the front, sorted. Returns how many. */
size_t keep_repeated_hashes(uint64_t *values, size_t count);

/* Returns whether the sorted values include that one. */
bool has_number(const uint64_t *values, size_t count, uint64_t wanted);
