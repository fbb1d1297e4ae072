/*
 * Turns the client's bytes into messages, one line at a time and in bounded memory. A request that
 * cannot be read still needs an answer with its id, so the id is picked out as the bytes pass.
 */
#pragma once

#include <jansson.h>

#include "base/wire.h"

enum {
	LONGEST_LINE = 16 << 20,
	/* jansson takes up to some 250 bytes for a value, which can be written in two. */
	MOST_VALUES = 65536,
	MOST_BATCHED = 64,
	LONGEST_ID = 1024,
};

struct message {
	json_t *body; /* NULL if the line has a fault */
	json_t *id;   /* NULL unless it is a string or an integer */
	/* The id as the client wrote it, since `id` may be a rounded or repaired one. */
	char id_text[LONGEST_ID + 1];
	size_t size;
	bool has_lone_surrogate; /* the body has U+FFFD in its place */
};

enum line_fault {
	LINE_SOUND,
	LINE_MALFORMED,
	LINE_TOO_LARGE,
};

struct line {
	enum line_fault fault;
	bool is_batch;
	size_t count;
	struct message messages[MOST_BATCHED];
};

/* Takes a line, which it only borrows. */
typedef void line_handler(void *self, const struct line *line);

struct parser;

struct parser *parser_new(line_handler *handle, void *self);
/* Stops after the end of one line. Returns how many bytes it has taken. */
size_t parser_feed(struct parser *parser, const char *bytes, size_t size);
void parser_free(struct parser *parser);

/* Whether it can be the id of a request, or a progress token. */
bool parser_is_id(const json_t *value);
/* As json_equal(), but 5.0 is 5. */
bool parser_same_id(const json_t *left, const json_t *right);
