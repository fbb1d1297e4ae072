/* The request line or status line of an HTTP/1 message, as RFC 9112 spells it. */
#pragma once

#include <stdbool.h>

#include "netstack-shim/egress/http/span.h"
#include "protocol/net_settings.h"

#define HTTP_MALFORMED "bytes that are not well-formed HTTP/1"

enum http_status {
	HTTP_STATUS_CONTINUE = 100,
	HTTP_STATUS_SWITCHING_PROTOCOLS = 101,
	HTTP_STATUS_OK = 200,
	HTTP_STATUS_NO_CONTENT = 204,
	HTTP_STATUS_PARTIAL_CONTENT = 206,
	HTTP_STATUS_NOT_MODIFIED = 304,
	HTTP_STATUS_BAD_REQUEST = 400,
	HTTP_STATUS_FORBIDDEN = 403,
	HTTP_STATUS_PROXY_AUTHENTICATION_REQUIRED = 407,
	HTTP_STATUS_BAD_GATEWAY = 502,
};

/* Starts zeroed, but for `is_reply`. */
struct start_line {
	bool is_reply;
	char verb[NET_VERB_SIZE];
	unsigned status;
	unsigned minor; /* of the version: 0 or 1 */

	unsigned word; /* the one that is being read */
	size_t word_size;
};

/*
 * Reads a piece that has no line end. `text` gets its part of the target or the reason phrase.
 * Returns NULL, or what the line has, to follow "with".
 */
const char *start_line_read(struct start_line *line, struct span piece, struct span *text);
/* At the end of the line. Returns as start_line_read() does. */
const char *start_line_end(const struct start_line *line);

bool start_line_has_verb(const struct start_line *line, const char *verb);
