#include "base/hash.h"

/* Inlined here, once, so that starting a sandbox loads no further library. */
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_secret;

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes, size, seed);
}
