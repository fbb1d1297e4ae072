#pragma once

#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes. */
struct span {
	const uint8_t *bytes;
	size_t size;
};

/* Takes up to `most` from the front. */
static inline struct span span_take(struct span *span, size_t most)
{
	const struct span front = {span->bytes, most < span->size ? most : span->size};

	span->bytes += front.size;
	span->size -= front.size;
	return front;
}
