/* A radix sort, for arrays of numbers too large for qsort() to be quick. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Sorts into ascending order, in place and in linear time. */
void sort_numbers(uint64_t *values, size_t count);
