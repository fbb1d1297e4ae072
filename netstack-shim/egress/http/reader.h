/*
 * Reads one HTTP/1 message, step by step, and keeps none of it. This is the adapter in front of
 * library.h, and the only way in which cordon reads HTTP.
 *
 * The two libraries know different verbs, and tolerate different mistakes. So the reader takes the
 * start line itself, and gives the library a stock one. It passes the other lines on with proper
 * ends, and without chunk extensions. Whatever two servers could frame differently is a fault.
 */
#pragma once

#include "netstack-shim/egress/http/library.h"
#include "netstack-shim/egress/http/start_line.h"

enum http_step {
	HTTP_STEP_MORE, /* the input is used up */
	HTTP_STEP_HEAD,
	HTTP_STEP_BODY,
	HTTP_STEP_END,
	HTTP_STEP_FAULT,
};

enum http_kind {
	HTTP_KIND_REQUEST,
	HTTP_KIND_REPLY,
};

enum http_part {
	HTTP_PART_FIRST, /* the target, or the reason phrase */
	HTTP_PART_NAME,
	HTTP_PART_VALUE,
};

/* Hears the texts of the head, in pieces. Each name has a value, which may be one empty piece. */
struct http_listener {
	/* Returns NULL, or a fault. */
	const char *(*on_text)(void *self, enum http_part part, bool begins, struct span piece);
	void *self;
};

enum http_place {
	HTTP_AT_START_LINE,
	HTTP_AT_FIELD,
	HTTP_AT_CHUNK_SIZE,
	HTTP_AT_CHUNK_PADDING,
	HTTP_AT_CHUNK_EXTENSION,
	HTTP_AT_DATA,
	HTTP_AT_CHUNK_END,
	HTTP_AT_TRAILER,
	HTTP_AT_LAST_BYTE,
};

/* As much of a name or a value as those about framing need. */
struct http_word {
	char text[20];
	size_t size;
	bool is_cut;
};

struct http_reader {
	bool expects_no_body; /* the caller sets it for a reply to HEAD or CONNECT */
	const char *fault;    /* what the message has, to follow "with" */
	struct span body;     /* the latest piece, within the input */

	/* From HTTP_STEP_HEAD on. */
	struct start_line line;
	unsigned framings; /* how many fields give a length or a coding: 0 or 1 */
	bool is_bare;	   /* it has no body, whatever those say */
	bool is_chunked;
	bool runs_to_end; /* of the stream */

	struct http_library library;
	struct http_listener listener;
	enum http_place place;
	enum http_part part;
	struct http_word name;
	struct http_word value;
	size_t line_size;
	size_t lines_size; /* since the last byte of a body */
	bool after_return;
};

/* `reader` must not move afterwards. */
void http_reader_begin(struct http_reader *reader, enum http_kind kind,
		       struct http_listener listener);

/*
 * Takes what it has read out of `input`. An empty one means the end of the stream. A message's last
 * byte stays in the input until HTTP_STEP_END, so a caller need only go on while there is input.
 */
enum http_step http_reader_read(struct http_reader *reader, struct span *input);
