/*
 * One HTTP/1 request or reply, step by step. libhttp-parser reads it, and whatever that tolerates
 * although two readers could differ on it is a fault. Trailers are dropped.
 */
#pragma once

#include <http_parser.h>
#include <stdbool.h>

#include "netstack-shim/egress/http/span.h"

enum {
	HTTP_MOST_FIELDS = 256
};

enum http_step {
	HTTP_STEP_MORE, /* the input is used up */
	HTTP_STEP_HEAD,
	HTTP_STEP_BODY,
	HTTP_STEP_END,
	HTTP_STEP_FAULT,
};

struct http_field {
	char *name;
	char *value;
};

struct http_message {
	http_parser parser;
	bool answers_head; /* a reply to HEAD, which has no body whatever it says */
	enum http_step step;
	const char *fault; /* what it has, to follow "with" */
	struct span body;  /* the latest piece, within the input */

	/* From HTTP_STEP_HEAD on. The texts lie in `text`, and may be changed in place. */
	bool has_head;
	char *first; /* the target, or the reason phrase */
	struct http_field fields[HTTP_MOST_FIELDS];
	size_t field_count;
	bool is_chunked;
	const char *length; /* Content-Length, or NULL */
	bool keeps_connection;

	char *text; /* `first`, then names and values in turn, each with a NUL */
	size_t text_size;
	size_t text_count;
	bool after_newline;
};

/* `message` is zeroed or was used before, and must not move afterwards. */
void http_message_begin(struct http_message *message, enum http_parser_type type);
void http_message_free(struct http_message *message);

/* Takes what it has read out of `input`. An empty one means the end of the stream. */
enum http_step http_message_read(struct http_message *message, struct span *input);

/* Case does not matter, and neither does `_` for `-`, which CGI cannot tell apart. */
bool http_name_is(const char *name, const char *other);
/* `names` ends with NULL. */
bool http_name_in(const char *name, const char *const names[]);

/* The value of the first field of that name, or NULL. */
const char *http_message_find(const struct http_message *message, const char *name);
size_t http_message_count(const struct http_message *message, const char *name);
/* Whether there is exactly one such field, with this value in any case. */
bool http_message_says(const struct http_message *message, const char *name, const char *value);
