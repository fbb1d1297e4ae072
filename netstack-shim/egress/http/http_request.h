/* The hosts that one HTTP/1 request names. */
#pragma once

#include "netstack-shim/egress/http/claim.h"
#include "netstack-shim/egress/http/reader.h"

enum http_stage {
	HTTP_IN_HEAD,
	HTTP_IN_BODY, /* every host in the head was allowed */
	HTTP_ENDED,
	HTTP_UPGRADED, /* ended, and another protocol may follow */
	HTTP_REFUSED,
	HTTP_UNREADABLE,
};

/* The start of a text that may come in pieces. */
struct http_text {
	size_t size; /* of all of it */
	char bytes[320];
};

struct http_request {
	struct http_reader reader;
	struct claim_judge judge;
	enum http_stage stage;
	struct http_text target;
	struct http_text field;
	struct http_text host;
	bool has_upgrade;
	unsigned host_count;
};

/* `request` must not move afterwards. */
void http_request_begin(struct http_request *request, struct claim_judge judge);

/* Returns how many of the bytes belong to this request. `size` is above 0. */
size_t http_request_read(struct http_request *request, const uint8_t *bytes, size_t size);
