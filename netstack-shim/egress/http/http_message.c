#include "netstack-shim/egress/http/http_message.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "netstack-shim/egress/core/wipe.h"

enum {
	GO_ON = 0,
	NO_BODY_FOLLOWS = 1,
	STOP = -1,
	TEXT_GRAIN = 4096,
};

static char fold(char letter)
{
	return letter == '_' ? '-' : (char)tolower((unsigned char)letter);
}

bool http_name_is(const char *name, const char *other)
{
	for (; *name && fold(*name) == fold(*other); name++)
		other++;
	return !*name && !*other;
}

bool http_name_in(const char *name, const char *const names[])
{
	while (*names && !http_name_is(name, *names))
		names++;
	return *names != NULL;
}

const char *http_message_find(const struct http_message *message, const char *name)
{
	for (size_t i = 0; i < message->field_count; i++)
		if (http_name_is(message->fields[i].name, name))
			return message->fields[i].value;
	return NULL;
}

size_t http_message_count(const struct http_message *message, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < message->field_count; i++)
		count += http_name_is(message->fields[i].name, name);
	return count;
}

bool http_message_says(const struct http_message *message, const char *name, const char *value)
{
	const char *found = http_message_find(message, name);

	return found && strcasecmp(found, value) == 0 && http_message_count(message, name) == 1;
}

static int stop(struct http_message *message, const char *fault)
{
	message->fault = fault;
	return STOP;
}

/* The library caps a head at 80 KiB. */
static int append(struct http_message *message, const char *bytes, size_t size)
{
	const size_t needed = message->text_size + size + 1;

	message->text = must_have(wipe_realloc(message->text, (needed | (TEXT_GRAIN - 1)) + 1));
	memcpy(message->text + message->text_size, bytes, size);
	message->text_size += size;
	message->text[message->text_size] = '\0';
	return GO_ON;
}

static int on_text(http_parser *parser, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (iscntrl((unsigned char)bytes[i]) && bytes[i] != '\t')
			return stop(parser->data, "a control character in its head");
	return append(parser->data, bytes, size);
}

/* Names are the odd texts. */
static int on_field_part(http_parser *parser, const char *bytes, size_t size, bool is_name)
{
	struct http_message *message = parser->data;

	if (message->has_head)
		return GO_ON;
	if (message->text_count % 2 != is_name) {
		append(message, "", 1);
		message->text_count++;
	}
	if (message->text_count > 2 * HTTP_MOST_FIELDS)
		return stop(message, "too many header fields");
	if (is_name && memchr(bytes, ' ', size))
		return stop(message, "a space in the name of a header field");
	return on_text(parser, bytes, size);
}

static int on_name(http_parser *parser, const char *bytes, size_t size)
{
	return on_field_part(parser, bytes, size, true);
}

static int on_value(http_parser *parser, const char *bytes, size_t size)
{
	return on_field_part(parser, bytes, size, false);
}

static void index_fields(struct http_message *message)
{
	append(message, "", 0);
	message->first = message->text;

	char *next = strchr(message->first, '\0') + 1;

	for (; message->field_count < message->text_count / 2; message->field_count++) {
		char *value = strchr(next, '\0') + 1;
		char *end = strchr(value, '\0');

		message->fields[message->field_count] = (struct http_field){next, value};
		next = end + 1;
		while (end > value && isblank((unsigned char)end[-1]))
			*--end = '\0';
	}
}

/* What is passed on is written from these results, so they must be what the library goes by. */
static const char *settle_framing(struct http_message *message)
{
	const http_parser *parser = &message->parser;
	const size_t codings = http_message_count(message, "Transfer-Encoding");
	const size_t lengths = http_message_count(message, "Content-Length");
	const char *length = http_message_find(message, "Content-Length");

	message->is_chunked = parser->flags & F_CHUNKED;
	message->length = length;
	if (parser->http_major != 1 || parser->http_minor > 1)
		return "a version other than HTTP/1.0 and 1.1";
	if (codings + lengths > 1 || codings != message->is_chunked ||
	    lengths != !!(parser->flags & F_CONTENTLENGTH) ||
	    (length && (!*length || length[strspn(length, "0123456789")])) ||
	    (codings && (parser->http_minor == 0 ||
			 !http_message_says(message, "Transfer-Encoding", "chunked"))))
		return "a length that can be read in more than one way";
	return NULL;
}

static int pause_at(http_parser *parser, enum http_step step)
{
	((struct http_message *)parser->data)->step = step;
	http_parser_pause(parser, 1);
	return GO_ON;
}

static int on_head_end(http_parser *parser)
{
	struct http_message *message = parser->data;
	const unsigned status = parser->status_code;

	index_fields(message);
	message->has_head = true;
	message->fault = settle_framing(message);
	if (message->fault)
		return STOP;

	const bool is_bare =
		parser->type == HTTP_RESPONSE &&
		(message->answers_head || status / 100 == 1 || status == HTTP_STATUS_NO_CONTENT ||
		 status == HTTP_STATUS_NOT_MODIFIED);

	parser->flags |= is_bare ? F_SKIPBODY : 0;
	message->is_chunked &= !is_bare;
	message->keeps_connection = parser->http_minor == 1 && http_should_keep_alive(parser);
	pause_at(parser, HTTP_STEP_HEAD);
	return is_bare ? NO_BODY_FOLLOWS : GO_ON;
}

static int on_body(http_parser *parser, const char *bytes, size_t size)
{
	((struct http_message *)parser->data)->body = (struct span){(const uint8_t *)bytes, size};
	return size > 0 ? pause_at(parser, HTTP_STEP_BODY) : GO_ON;
}

static int on_end(http_parser *parser)
{
	return pause_at(parser, HTTP_STEP_END);
}

void http_message_free(struct http_message *message)
{
	wipe_free(message->text);
	*message = (struct http_message){0};
}

void http_message_begin(struct http_message *message, enum http_parser_type type)
{
	http_message_free(message);
	http_parser_init(&message->parser, type);
	message->parser.data = message;
}

/* The library joins such lines without a word. */
static void refuse_folding(struct http_message *message, struct span head)
{
	for (size_t i = 0; i < head.size; i++) {
		if (message->after_newline && isblank(head.bytes[i]))
			message->fault = "a folded header field";
		message->after_newline = head.bytes[i] == '\n';
	}
}

enum http_step http_message_read(struct http_message *message, struct span *input)
{
	static const http_parser_settings callbacks = {
		.on_url = on_text,
		.on_status = on_text,
		.on_header_field = on_name,
		.on_header_value = on_value,
		.on_headers_complete = on_head_end,
		.on_body = on_body,
		.on_message_complete = on_end,
	};
	http_parser *parser = &message->parser;
	const bool was_in_head = !message->has_head;

	if (message->fault)
		return HTTP_STEP_FAULT;
	message->step = HTTP_STEP_MORE;
	http_parser_pause(parser, 0);

	const struct span used =
		span_take(input, http_parser_execute(parser, &callbacks, (const char *)input->bytes,
						     input->size));

	if (was_in_head)
		refuse_folding(message, used);
	if (!message->fault && parser->http_errno != HPE_OK && parser->http_errno != HPE_PAUSED)
		message->fault = parser->http_errno == HPE_HEADER_OVERFLOW
					 ? "a head of more than 80 KiB"
					 : "bytes that are not well-formed HTTP/1";
	return message->fault ? HTTP_STEP_FAULT : message->step;
}
