/* Finds placeholders in the head of a request, and puts values in their place. */
#pragma once

#include <event2/buffer.h>

#include "base/text.h"
#include "netstack-shim/egress/http/http_message.h"
#include "policy/net/secrets.h"

/* The run's placeholders, as they apply to requests to one host. A secret is known by its index. */
struct placeholders {
	const struct net_rules *rules;
	const struct text_list *texts; /* one for each of the rules' secrets */
	struct net_destination destination;
};

/* Anywhere in the head, also inside Basic credentials. */
bool placeholder_is_seen(const struct http_message *request, const char *placeholder);

/* Whether the head has something in the shape of a placeholder that is none of these. */
bool placeholder_is_stale(const struct http_message *request, const struct text_list *placeholders);

/* Whether it is somewhere that it is replaced: whole, and in a usual or a named place. */
bool placeholder_is_used(const struct placeholders *placeholders, size_t secret,
			 const struct http_message *request);

/*
 * Adds each place, as --secret spells it, in which the placeholder would be replaced if that were
 * named. Returns whether it is also somewhere that naming would not help, as in the path.
 */
bool placeholder_find_misplaced(const struct placeholders *placeholders, size_t secret,
				const struct http_message *request, struct text_list *places);

/* Writes the field's value. `values` has one for each placeholder, or NULL to leave that one. */
void placeholder_fill(const struct placeholders *placeholders, char *const values[],
		      const struct http_field *field, struct evbuffer *out);
/* The same for the request's target. */
void placeholder_fill_target(const struct placeholders *placeholders, char *const values[],
			     const char *target, struct evbuffer *out);

/* A value as it is written in a query. The caller wipes and frees it. */
char *placeholder_escape_value(const char *value);
