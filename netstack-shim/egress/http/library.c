#include "netstack-shim/egress/http/library.h"

#ifdef CORDON_LLHTTP
#include <llhttp.h>

typedef llhttp_t parser_state;
typedef llhttp_settings_t parser_settings;
#else
#include <http_parser.h>

#define F_CONTENT_LENGTH F_CONTENTLENGTH
typedef http_parser parser_state;
typedef http_parser_settings parser_settings;
#endif

_Static_assert(sizeof(parser_state) <= sizeof((struct http_library){0}.parser), "it has room");

enum {
	GO_ON = 0,
	NO_BODY_FOLLOWS = 1,
	STOP = -1,
};

static int on_field(parser_state *parser, bool is_name, const char *bytes, size_t size)
{
	const struct http_library *library = parser->data;
	const struct span piece = {(const uint8_t *)bytes, size};

	return library->on_field(library->self, is_name, piece) ? GO_ON : STOP;
}

static int on_name(parser_state *parser, const char *bytes, size_t size)
{
	return on_field(parser, true, bytes, size);
}

static int on_value(parser_state *parser, const char *bytes, size_t size)
{
	return on_field(parser, false, bytes, size);
}

static int on_head_end(parser_state *parser)
{
	struct http_library *library = parser->data;

	library->has_head = true;
	library->is_chunked = parser->flags & F_CHUNKED;
	library->has_length = parser->flags & F_CONTENT_LENGTH;
	return library->skips_body ? NO_BODY_FOLLOWS : GO_ON;
}

static int on_body(parser_state *parser, const char *bytes, size_t size)
{
	(void)bytes;
	((struct http_library *)parser->data)->body_size += size;
	return GO_ON;
}

static int on_end(parser_state *parser)
{
	((struct http_library *)parser->data)->is_complete = true;
	return GO_ON;
}

static const parser_settings callbacks = {
	.on_header_field = on_name,
	.on_header_value = on_value,
	.on_headers_complete = on_head_end,
	.on_body = on_body,
	.on_message_complete = on_end,
};

#ifdef CORDON_LLHTTP
static void parser_begin(parser_state *parser, bool is_reply)
{
	llhttp_init(parser, is_reply ? HTTP_RESPONSE : HTTP_REQUEST, &callbacks);
}

static bool parser_feed(parser_state *parser, const char *bytes, size_t size)
{
	const llhttp_errno_t result = llhttp_execute(parser, bytes, size);

	return result == HPE_OK || result == HPE_PAUSED_UPGRADE;
}
#else
static void parser_begin(parser_state *parser, bool is_reply)
{
	/* llhttp has no such limit, so the reader has its own. */
	http_parser_set_max_header_size(INT32_MAX);
	http_parser_init(parser, is_reply ? HTTP_RESPONSE : HTTP_REQUEST);
}

static bool parser_feed(parser_state *parser, const char *bytes, size_t size)
{
	return http_parser_execute(parser, &callbacks, bytes, size) == size &&
	       HTTP_PARSER_ERRNO(parser) == HPE_OK;
}
#endif

void http_library_begin(struct http_library *library, bool is_reply)
{
	parser_state *parser = (void *)library->parser;

	parser_begin(parser, is_reply);
	parser->data = library;
}

bool http_library_feed(struct http_library *library, struct span bytes)
{
	library->body_size = 0;
	/* To http-parser, no bytes mean the end of the stream. */
	return bytes.size == 0 ||
	       parser_feed((void *)library->parser, (const char *)bytes.bytes, bytes.size);
}

uint64_t http_library_expects(const struct http_library *library)
{
	const parser_state *parser = (const void *)library->parser;

	return parser->content_length;
}
