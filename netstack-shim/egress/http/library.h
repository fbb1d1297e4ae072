/*
 * The library that reads header fields and frames bodies: llhttp, or http-parser where that is not
 * installed. Only library.c knows which. Use it through reader.h, which evens out their
 * differences.
 */
#pragma once

#include <stdbool.h>

#include "netstack-shim/egress/http/span.h"

struct http_library {
	uint64_t parser[16];
	/* Gets a piece of a field's name or value, and returns false to stop. */
	bool (*on_field)(void *self, bool is_name, struct span piece);
	void *self;
	bool skips_body;

	bool has_head;
	bool is_chunked;
	bool has_length;
	bool is_complete;
	size_t body_size; /* of what was last fed */
};

/* The caller has set `on_field` and `self`. `library` must not move afterwards. */
void http_library_begin(struct http_library *library, bool is_reply);

/* The bytes must not reach past the message's end. Returns false if they are refused. */
bool http_library_feed(struct http_library *library, struct span bytes);

/* How many bytes are to come of a chunk, or of a body that has a length. */
uint64_t http_library_expects(const struct http_library *library);
