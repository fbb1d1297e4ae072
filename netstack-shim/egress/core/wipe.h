/* Memory that may have held a secret is zeroed when it is given back. */
#pragma once

#include <stddef.h>

void wipe_free(void *memory);
void *wipe_realloc(void *memory, size_t size);

static inline void wipe_release(void *variable)
{
	wipe_free(*(void **)variable);
}

#define scoped_wipe __attribute__((cleanup(wipe_release)))

/* Makes libevent and OpenSSL do the same. Call it before either is used. */
void wipe_in_libraries(void);
