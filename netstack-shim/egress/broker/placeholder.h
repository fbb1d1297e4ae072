/* Finds placeholders in the head of a request, and puts values in their place. */
#pragma once

#include <event2/buffer.h>

#include "base/text.h"
#include "netstack-shim/egress/http/http_message.h"

/* Anywhere in the head, also inside Basic credentials. */
bool placeholder_is_seen(const struct http_message *request, const char *placeholder);

/* Whether the head has something in the shape of a placeholder that is none of these. */
bool placeholder_is_stale(const struct http_message *request, const struct text_list *placeholders);

/* As a whole token, in a field that authenticates: only there is it replaced. */
bool placeholder_is_used(const struct http_message *request, const char *placeholder);

/* Writes the field's value. `values` has one for each placeholder, or NULL to leave that one. */
void placeholder_fill(const struct http_field *field, const struct text_list *placeholders,
		      char *const values[], struct evbuffer *out);
