/*
 * A growing array of one type. Guests choose many of the sizes, so growing may fail. An owner can
 * check each push, or check `failed` once at the end.
 *
 *	scoped_vector VECTOR(pid_t) ids = {0};
 *
 *	vector_push(&ids, 1);
 *	vector_for_each(id, &ids)
 *		kill(*id, SIGTERM);
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/scoped.h"

#define VECTOR_FIELDS(type)      \
	__typeof__(type) *items; \
	size_t count;            \
	size_t capacity;         \
	bool failed /* some push has found no memory */

/* A vector starts zeroed. To give its type a name, put VECTOR_FIELDS in a struct of its own. */
#define VECTOR(type)                 \
	struct {                     \
		VECTOR_FIELDS(type); \
	}

/* Frees the items at the end of the scope. It relies on `items` being the first field. */
#define scoped_vector scoped_free

/* Appends an item, which may move the others. Returns false if there is no memory for it. */
#define vector_push(vector, ...)                                                           \
	__extension__({                                                                    \
		__auto_type pushed_to = (vector);                                          \
		const bool has_room = pushed_to->count < pushed_to->capacity ||            \
				      vector_grow(&pushed_to->items, &pushed_to->capacity, \
						  sizeof(__typeof__(*pushed_to->items)));  \
                                                                                           \
		if (has_room)                                                              \
			pushed_to->items[pushed_to->count++] = (__VA_ARGS__);              \
		pushed_to->failed |= !has_room;                                            \
		has_room;                                                                  \
	})

/* Removes the item that `item` points to, and puts the last one in its place. */
#define vector_remove(vector, item) (*(item) = (vector)->items[--(vector)->count])

/* Frees the items, and leaves the vector empty. */
#define vector_clear(vector) (free((vector)->items), *(vector) = (__typeof__(*(vector))){0})

/* Points `each` at every item in turn. The vector must not grow meanwhile. */
#define vector_for_each(each, vector)             \
	for (__auto_type(each) = (vector)->items; \
	     (vector)->count > 0 && (each) < (vector)->items + (vector)->count; (each)++)

/* For vector_push(). `items` is the address of the pointer to the items. */
bool vector_grow(void *items, size_t *capacity, size_t item_size);
