/* Overwrites secrets in what a server sends. The length never changes. */
#pragma once

#include <event2/buffer.h>
#include <stdbool.h>

#include "base/text.h"
#include "netstack-shim/egress/http/span.h"

/* Starts zeroed. */
struct mask {
	struct text_list forms;
	size_t longest;
	bool punctuation[128]; /* that occurs in a form */
	uint8_t *held;
	size_t held_size;
};

/* Adds the value as it is, and as base64, a URL and JSON would spell it. */
void mask_add(struct mask *mask, const char *value);
void mask_free(struct mask *mask);

/* For a text that is complete. */
void mask_whole(const struct mask *mask, uint8_t *bytes, size_t size);

/*
 * For a stream. The last word is held back until the next call, unless `is_last`. Holding back only
 * what starts a secret would let a guest find it byte by byte, from which echoes of its guesses
 * come late.
 */
void mask_stream(struct mask *mask, struct span input, bool is_last, struct evbuffer *out);
