/* Small macros and functions for all of user space. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* Gives -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define PRINTF_LIKE(format_at, arguments_at)                                                       \
	__attribute__((format(printf, format_at, arguments_at)))

/* A variable declared with one of these is released when it goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define CLEANUP_FREE CLEANUP(freep)
#define CLEANUP_CLOSE CLEANUP(closep)
#define CLEANUP_FCLOSE CLEANUP(fclosep)

/* Defines `type_freep`, for CLEANUP, from a `type_free` that accepts NULL. */
#define DEFINE_CLEANUP(type)                                                                       \
	static inline void type##_freep(struct type **pointer)                                     \
	{                                                                                          \
		type##_free(*pointer);                                                             \
	}

/* Gives the pointer's value and sets it to NULL, so that its CLEANUP does not free the object. */
#define MOVE_POINTER(pointer)                                                                      \
	({                                                                                         \
		typeof(pointer) moved_ = (pointer);                                                \
		(pointer) = NULL;                                                                  \
		moved_;                                                                            \
	})

/* Does the same for a descriptor. */
static inline int move_fd(int *fd)
{
	const int moved = *fd;

	*fd = -1;
	return moved;
}

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void closep(int *fd)
{
	if (*fd >= 0)
		(void)close(move_fd(fd));
}

static inline void fclosep(FILE **file)
{
	if (*file)
		(void)fclose(*file);
}

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t saturating_sub(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

#define CACHE_LINE_BYTES ((size_t)64)

/* Returns value * numerator / denominator, capped at UINT64_MAX, or 0 if the denominator is 0. */
static inline uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	if (!denominator)
		return 0;
	const unsigned __int128 scaled = (unsigned __int128)value * numerator / denominator;

	return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}
