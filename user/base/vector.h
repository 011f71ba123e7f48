/* Typed growable arrays. A zeroed vector is empty. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/*
 * This is the slow path of vector_reserve(). `items` is the address of the vector's `items` member.
 * Returns 0 or -ENOMEM.
 */
int vector_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes);

#define vector_reserve(vector, needed)                                                             \
	((needed) <= (vector)->capacity ? 0 :                                                      \
					  vector_grow(&(vector)->items, &(vector)->capacity,       \
						      (needed), sizeof(typeof(*(vector)->items))))

/* Returns 0 or -ENOMEM. */
#define vector_push(vector, ...)                                                                   \
	(vector_reserve((vector), (vector)->count + 1) < 0 ?                                       \
		 -ENOMEM :                                                                         \
		 ((vector)->items[(vector)->count++] = (__VA_ARGS__), 0))

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                                               \
	((vector)->count > 1 ? qsort((vector)->items, (vector)->count,                             \
				     sizeof(typeof(*(vector)->items)), (compare)) :                \
			       (void)0)

#define vector_done(vector)                                                                        \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* `item` is a pointer to each element in turn. */
#define VECTOR_FOR_EACH(item, vector)                                                              \
	for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
	     item++)
