#pragma once

#include <stddef.h>
#include <stdint.h>

/* Ascending, in place, and in linear time. */
void sort_numbers(uint64_t *values, size_t count);
