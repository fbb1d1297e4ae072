/* Memory and locks that scope releases, and the few macros that every module uses. */
#pragma once

#include <pthread.h>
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

static inline pthread_mutex_t *scoped_lock_take(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void scoped_lock_release(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds the mutex to the end of the enclosing block. */
#define scoped_lock(mutex)                                                           \
	__attribute__((cleanup(scoped_lock_release), unused)) pthread_mutex_t *JOIN( \
		held_, __LINE__) = scoped_lock_take(mutex)
