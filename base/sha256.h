/* SHA-256, by OpenSSL. That is loaded on first use, so a plain run does not pay for it. */
#pragma once

#include <stdint.h>

#include "base/fd.h"
#include "base/problem.h"

struct sha256 {
	uint8_t bytes[32];
};

struct sha256_text {
	char text[65];
};

/* This must have succeeded before anything is hashed. */
int sha256_load(struct problem *problem);

/* Of the two pieces, one after the other. */
struct sha256 sha256_of(const void *first, size_t first_size, const void *second,
			size_t second_size);
/* Of a whole file, whatever its position. -EFBIG past `limit` bytes. */
int sha256_of_file(struct host_fd file, uint64_t limit, struct sha256 *out);

struct sha256_text sha256_format(const struct sha256 *digest);
bool sha256_parse(const char *text, struct sha256 *out);
