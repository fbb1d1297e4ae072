/* The part of OpenSSL that computes SHA-256. Only sha256.c uses it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/problem.h"

struct sha256_engine {
	void *(*begin)(void);
	void (*add)(void *context, const void *bytes, size_t size);
	/* Writes 32 bytes, and frees the context. */
	void (*finish)(void *context, uint8_t *digest);
};

/* Returns NULL, and sets `problem`, if OpenSSL is missing. */
const struct sha256_engine *sha256_engine_load(struct problem *problem);
