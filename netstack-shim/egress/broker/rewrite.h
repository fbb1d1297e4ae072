/* Writes what the broker passes on. Nothing is copied as it came, so both ends frame it alike. */
#pragma once

#include "netstack-shim/egress/broker/mask.h"
#include "netstack-shim/egress/broker/placeholder.h"

/* What has been decided about one request and its reply. */
struct terms {
	bool is_masked; /* the host has a secret, so the reply must come whole and readable */
	bool upgrades;	/* to WebSocket */
	bool closes;
};

struct terms rewrite_choose_terms(const struct http_message *request, bool is_masked);

/* `placeholders` and `values` are as for placeholder_fill(). */
void rewrite_request(const struct http_message *request, struct terms terms,
		     const struct placeholders *placeholders, char *const values[],
		     struct evbuffer *out);

/* NULL, or what the reply has that keeps it from being passed on. */
const char *rewrite_check_reply(const struct http_message *reply, struct terms terms);
void rewrite_reply(const struct http_message *reply, struct terms terms, const struct mask *mask,
		   struct evbuffer *out);

/* A piece of the body of `message`. */
void rewrite_body(const struct http_message *message, struct span piece, bool is_last,
		  struct evbuffer *out);

/* A reply of the broker's own, which ends the connection. */
void rewrite_refusal(const struct http_message *request, enum http_status status, const char *text,
		     struct evbuffer *out);
