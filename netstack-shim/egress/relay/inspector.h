/*
 * Checks the hosts that a client names, on a connection that was allowed by name: many sites share
 * one address. It sees only what the client sends, so a server that speaks first is not held up.
 *
 * A TLS hello and the head of each HTTP request are held back until they are whole and allowed. A
 * first line that may yet turn out to be HTTP is let through meanwhile, since other protocols wait
 * for an answer to such bytes and no HTTP server acts on them.
 */
#pragma once

#include "netstack-shim/egress/http/first_line.h"
#include "netstack-shim/egress/http/http_request.h"

enum inspector_state {
	INSPECT_OPENING,
	INSPECT_TLS,
	INSPECT_FIRST_LINE,
	INSPECT_HTTP,
	/* The rest are final. */
	INSPECT_OPAQUE, /* nothing more can be checked, and all of it may go */
	INSPECT_REFUSED,
	INSPECT_UNREADABLE_TLS,
	INSPECT_UNREADABLE_HTTP,
};

struct inspector {
	enum inspector_state state;
	struct claim_judge judge;
	size_t parsed; /* of the bytes that are held back */
	bool upgraded;
	struct first_line line;
	struct http_request request;
};

/* `inspector` must not move afterwards. */
void inspector_begin(struct inspector *inspector, struct claim_judge judge);

/* `bytes` is what was held back, then what is new. Returns how many from the front may go. */
size_t inspector_read(struct inspector *inspector, const uint8_t *bytes, size_t size);

static inline bool inspector_refuses(const struct inspector *inspector)
{
	return inspector->state > INSPECT_OPAQUE;
}
