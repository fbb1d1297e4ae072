#pragma once

#include <stddef.h>
#include <stdint.h>

/* XXH3. Tables that guests fill use a random seed, so that they cannot aim at one bucket. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

/* Mixed into the seed of every `struct id_map`. The supervisor sets it first, and seeds no map. */
extern uint64_t hash_secret;
