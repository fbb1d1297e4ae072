#include "vfs/tree/lookup_cache.c"

#include "tests/unit/reset/reset.h"

void cache_reset(void)
{
	if (!cache)
		return;
	munmap(atomic_exchange(&cache, NULL), CACHE_BYTES);
	host_fd_close(&arena.file);
}
