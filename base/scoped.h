/* Memory that scope releases, and the few macros that every module uses. */
#pragma once

#include <stdlib.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* For a parameter that a callback has no use for. */
#define UNUSED __attribute__((unused))

#define JOIN_EXPANDED(left, right) left##right
#define JOIN(left, right) JOIN_EXPANDED(left, right)

static inline void scoped_free_release(void *variable)
{
	free(*(void **)variable);
}

#define scoped_free __attribute__((cleanup(scoped_free_release)))

/* Takes the pointer out of a scoped variable. */
static inline void *move_pointer(void *variable)
{
	void *pointer = *(void **)variable;

	*(void **)variable = NULL;
	return pointer;
}
