#pragma once

#include <stddef.h>
#include <stdint.h>

/* XXH3. Tables that guests fill use a random seed, so that they cannot aim at one bucket. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);
