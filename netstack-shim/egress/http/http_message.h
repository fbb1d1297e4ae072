/* One HTTP/1 request or reply, step by step, with all of its head. Trailers are dropped. */
#pragma once

#include "netstack-shim/egress/http/reader.h"
#include "policy/net/http_token.h"

enum {
	HTTP_MOST_FIELDS = 256
};

struct http_field {
	char *name;
	char *value;
};

struct http_message {
	struct http_reader reader;

	/* From HTTP_STEP_HEAD on. The texts lie in `text`, and may be changed in place. */
	bool has_head;
	char *first; /* the target, or the reason phrase */
	struct http_field fields[HTTP_MOST_FIELDS];
	size_t field_count;
	const char *length; /* Content-Length, or NULL */
	bool asks_upgrade;
	bool keeps_connection;

	char *text; /* `first`, then names and values in turn, each with a NUL */
	size_t text_size;
	size_t text_count;
};

/* `message` is zeroed or was used before, and must not move afterwards. */
void http_message_begin(struct http_message *message, enum http_kind kind);
void http_message_free(struct http_message *message);

/* As http_reader_read(). */
enum http_step http_message_read(struct http_message *message, struct span *input);

/* The value of the first field of that name, or NULL. */
const char *http_message_find(const struct http_message *message, const char *name);
size_t http_message_count(const struct http_message *message, const char *name);
/* Whether there is exactly one such field, with this value in any case. */
bool http_message_says(const struct http_message *message, const char *name, const char *value);
