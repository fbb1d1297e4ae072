#include "netstack-shim/egress/http/reader.h"

#include <ctype.h>
#include <string.h>

#include "policy/net/http_token.h"

#define CODING "Transfer-Encoding"
#define AMBIGUOUS "a length that can be read in more than one way"
/* The two libraries overflow at different points, both above this and MOST_LENGTH_DIGITS. */
#define LARGEST_CHUNK (UINT64_C(1) << 60)

enum {
	LONGEST_HEAD = 80 << 10,
	MOST_LENGTH_DIGITS = 18,
};

static enum http_step fail(struct http_reader *reader, const char *fault)
{
	if (!reader->fault)
		reader->fault = fault;
	return reader->fault ? HTTP_STEP_FAULT : HTTP_STEP_MORE;
}

static bool is_length(const struct http_word *name)
{
	return http_name_is(name->text, "Content-Length");
}

/* http-parser also goes by a longer name that starts so. */
static bool is_framing(const struct http_word *name)
{
	return is_length(name) || http_name_is(name->text, CODING) ||
	       strncasecmp(name->text, CODING, strlen(CODING)) == 0;
}

/* The libraries give different reasons for one fault, so those are not used. */
static enum http_step feed(struct http_reader *reader, struct span bytes)
{
	if (http_library_feed(&reader->library, bytes))
		return fail(reader, NULL);
	return fail(reader, is_framing(&reader->name) ? AMBIGUOUS : HTTP_MALFORMED);
}

static enum http_step feed_text(struct http_reader *reader, const char *text)
{
	return feed(reader, (struct span){(const uint8_t *)text, strlen(text)});
}

static void add_to_word(struct http_word *word, struct span piece)
{
	for (size_t i = 0; i < piece.size && !word->is_cut; i++) {
		if (word->size + 1 < sizeof(word->text))
			word->text[word->size++] = (char)piece.bytes[i];
		else
			word->is_cut = piece.bytes[i] != ' ';
	}
}

static const char *check_framing_field(struct http_reader *reader)
{
	struct http_word *value = &reader->value;

	while (value->size > 0 && value->text[value->size - 1] == ' ')
		value->text[--value->size] = '\0';
	if (++reader->framings > 1 || value->is_cut || reader->place == HTTP_AT_TRAILER)
		return AMBIGUOUS;
	if (!is_length(&reader->name))
		return reader->line.minor == 1 && http_name_is(reader->name.text, CODING) &&
				       strcasecmp(value->text, "chunked") == 0
			       ? NULL
			       : AMBIGUOUS;

	const size_t digits = strspn(value->text, "0123456789");

	return digits > 0 && digits == value->size && digits <= MOST_LENGTH_DIGITS ? NULL
										   : AMBIGUOUS;
}

static bool on_field(void *self, bool is_name, struct span piece)
{
	struct http_reader *reader = self;
	const enum http_part part = is_name ? HTTP_PART_NAME : HTTP_PART_VALUE;
	const bool begins = reader->part != part;

	reader->part = part;
	add_to_word(is_name ? &reader->name : &reader->value, piece);
	if (is_name && memchr(piece.bytes, ' ', piece.size))
		fail(reader, HTTP_MALFORMED);
	else if (reader->place == HTTP_AT_FIELD)
		fail(reader, reader->listener.on_text(reader->listener.self, part, begins, piece));
	return !reader->fault;
}

static enum http_step read_start_line(struct http_reader *reader, struct span piece)
{
	struct span text;
	const char *fault = start_line_read(&reader->line, piece, &text);

	if (!fault && text.size > 0)
		fault = reader->listener.on_text(reader->listener.self, HTTP_PART_FIRST, false,
						 text);
	return fail(reader, fault);
}

/* Some servers pad the size with blanks. */
static enum http_step read_chunk_line(struct http_reader *reader, struct span piece)
{
	for (size_t i = 0; i < piece.size && reader->place != HTTP_AT_CHUNK_EXTENSION; i++) {
		const uint8_t byte = piece.bytes[i];
		const size_t at = reader->line_size + i;

		if (reader->place == HTTP_AT_CHUNK_SIZE && isxdigit(byte) &&
		    (at == 0 || http_library_expects(&reader->library) < LARGEST_CHUNK / 16))
			feed(reader, (struct span){piece.bytes + i, 1});
		else if (at > 0 && (byte == ';' || isblank(byte)))
			reader->place =
				byte == ';' ? HTTP_AT_CHUNK_EXTENSION : HTTP_AT_CHUNK_PADDING;
		else
			return fail(reader, HTTP_MALFORMED);
	}
	return fail(reader, NULL);
}

static enum http_step read_piece(struct http_reader *reader, struct span piece)
{
	switch (reader->place) {
	case HTTP_AT_START_LINE:
		return read_start_line(reader, piece);
	case HTTP_AT_FIELD:
	case HTTP_AT_TRAILER:
		if (reader->line_size == 0 && isblank(piece.bytes[0]))
			return fail(reader, "a folded header field");
		return feed(reader, piece);
	case HTTP_AT_CHUNK_END:
		return fail(reader, HTTP_MALFORMED);
	default:
		return read_chunk_line(reader, piece);
	}
}

static enum http_step end_start_line(struct http_reader *reader)
{
	const struct start_line *line = &reader->line;

	if (fail(reader, start_line_end(line)) == HTTP_STEP_FAULT)
		return HTTP_STEP_FAULT;
	reader->is_bare = line->is_reply ? reader->expects_no_body || line->status / 100 == 1 ||
						   line->status == HTTP_STATUS_NO_CONTENT ||
						   line->status == HTTP_STATUS_NOT_MODIFIED
					 : start_line_has_verb(line, "CONNECT");
	reader->library.skips_body = reader->is_bare;
	reader->place = HTTP_AT_FIELD;
	return feed_text(reader, line->is_reply ? "HTTP/1.1 200 OK\r\n" : "POST / HTTP/1.1\r\n");
}

/* A library tells of an empty value only with the next line, so it is told here. */
static enum http_step end_field(struct http_reader *reader)
{
	if (reader->part == HTTP_PART_NAME)
		on_field(reader, false, (struct span){(const uint8_t *)"", 0});
	if (is_framing(&reader->name))
		fail(reader, check_framing_field(reader));
	reader->name = reader->value = (struct http_word){0};
	return feed_text(reader, "\r\n");
}

/* What is passed on is written from the fields, so they must be what the library goes by. */
static enum http_step end_head(struct http_reader *reader)
{
	const struct http_library *library = &reader->library;

	if (feed_text(reader, "\r\n") == HTTP_STEP_FAULT)
		return HTTP_STEP_FAULT;
	if (!library->has_head ||
	    reader->framings != (unsigned)library->is_chunked + library->has_length)
		return fail(reader, AMBIGUOUS);
	reader->is_chunked = library->is_chunked && !reader->is_bare;
	reader->runs_to_end = !library->is_complete && reader->framings == 0;
	reader->place = library->is_complete ? HTTP_AT_LAST_BYTE
			: reader->is_chunked ? HTTP_AT_CHUNK_SIZE
					     : HTTP_AT_DATA;
	reader->lines_size = 0;
	return HTTP_STEP_HEAD;
}

static enum http_step end_trailers(struct http_reader *reader)
{
	feed_text(reader, "\r\n");
	fail(reader, reader->library.is_complete ? NULL : HTTP_MALFORMED);
	return reader->fault ? HTTP_STEP_FAULT : HTTP_STEP_END;
}

/* RFC 9112 lets a bare line feed end a line of the head, and no line of a body. */
static enum http_step end_line(struct http_reader *reader)
{
	const bool is_empty = reader->line_size == 0;

	if (reader->place == HTTP_AT_START_LINE)
		return is_empty ? HTTP_STEP_MORE : end_start_line(reader);
	if (reader->place == HTTP_AT_FIELD)
		return is_empty ? end_head(reader) : end_field(reader);
	if (!reader->after_return)
		return fail(reader, HTTP_MALFORMED);
	if (reader->place == HTTP_AT_TRAILER)
		return is_empty ? end_trailers(reader) : end_field(reader);
	feed_text(reader, "\r\n");
	if (reader->place == HTTP_AT_CHUNK_END)
		reader->place = HTTP_AT_CHUNK_SIZE;
	else
		reader->place =
			http_library_expects(&reader->library) ? HTTP_AT_DATA : HTTP_AT_TRAILER;
	return fail(reader, NULL);
}

/* Takes one control character, or all up to the next. */
static struct span take_piece(struct span *input)
{
	size_t size = 0;

	while (size < input->size && (!iscntrl(input->bytes[size]) || input->bytes[size] == '\t'))
		size++;
	return span_take(input, size > 0 ? size : 1);
}

static enum http_step read_lines(struct http_reader *reader, struct span *input)
{
	const struct span piece = take_piece(input);
	const uint8_t first = piece.bytes[0];
	enum http_step step = HTTP_STEP_MORE;

	reader->lines_size += piece.size;
	if (reader->lines_size > LONGEST_HEAD)
		return fail(reader, "a head of more than 80 KiB");
	if (first == '\n') {
		step = end_line(reader);
		reader->line_size = 0;
	} else if (reader->after_return || (iscntrl(first) && first != '\t' && first != '\r')) {
		step = fail(reader, "a stray control character");
	} else if (first != '\r') {
		step = read_piece(reader, piece);
		reader->line_size += piece.size;
	}
	reader->after_return = first == '\r';
	return step;
}

static enum http_step read_data(struct http_reader *reader, struct span *input)
{
	const uint64_t most =
		reader->runs_to_end ? SIZE_MAX : http_library_expects(&reader->library);

	reader->body = span_take(input, most);
	reader->lines_size = 0;
	if (feed(reader, reader->body) == HTTP_STEP_FAULT || reader->body.size == 0 ||
	    reader->library.body_size != reader->body.size)
		return fail(reader, AMBIGUOUS);
	if (reader->body.size == most)
		reader->place = reader->is_chunked ? HTTP_AT_CHUNK_END : HTTP_AT_LAST_BYTE;
	return HTTP_STEP_BODY;
}

void http_reader_begin(struct http_reader *reader, enum http_kind kind,
		       struct http_listener listener)
{
	*reader = (struct http_reader){.line.is_reply = kind == HTTP_KIND_REPLY,
				       .library = {.on_field = on_field, .self = reader},
				       .listener = listener};
	http_library_begin(&reader->library, reader->line.is_reply);
}

enum http_step http_reader_read(struct http_reader *reader, struct span *input)
{
	enum http_step step = fail(reader, NULL);

	if (step == HTTP_STEP_FAULT)
		return step;
	if (input->size == 0)
		return reader->runs_to_end ? HTTP_STEP_END : fail(reader, "an early end");
	if (reader->place == HTTP_AT_LAST_BYTE) {
		span_take(input, 1);
		return HTTP_STEP_END;
	}
	while (step == HTTP_STEP_MORE && input->size > 0)
		step = reader->place == HTTP_AT_DATA ? read_data(reader, input)
						     : read_lines(reader, input);
	if (reader->place == HTTP_AT_LAST_BYTE)
		*input = (struct span){input->bytes - 1, input->size + 1};
	return step;
}
