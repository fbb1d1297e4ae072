#include "netstack-shim/egress/core/wipe.h"

#include <event2/event.h>
#include <malloc.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

void wipe_free(void *memory)
{
	if (memory)
		explicit_bzero(memory, malloc_usable_size(memory));
	free(memory);
}

void *wipe_realloc(void *memory, size_t size)
{
	if (!memory)
		return malloc(size);

	const size_t held = malloc_usable_size(memory);

	if (size <= held)
		return memory;

	void *larger = malloc(size);

	if (larger) {
		memcpy(larger, memory, held);
		wipe_free(memory);
	}
	return larger;
}

static void *crypto_malloc(size_t size, const char *file, int line)
{
	(void)file;
	(void)line;
	return malloc(size);
}

static void *crypto_realloc(void *memory, size_t size, const char *file, int line)
{
	(void)file;
	(void)line;
	return wipe_realloc(memory, size);
}

static void crypto_free(void *memory, const char *file, int line)
{
	(void)file;
	(void)line;
	wipe_free(memory);
}

void wipe_in_libraries(void)
{
	event_set_mem_functions(malloc, wipe_realloc, wipe_free);
	if (!CRYPTO_set_mem_functions(crypto_malloc, crypto_realloc, crypto_free))
		abort();
}
