#include "netstack-shim/egress/http/http_request.h"

#include <string.h>
#include <sys/param.h>

enum {
	GO_ON = 0,
	STOP = -1,
};

static size_t kept_size(const struct http_text *text)
{
	return MIN(text->size, sizeof(text->bytes));
}

static void append(struct http_text *text, const char *bytes, size_t size)
{
	const size_t kept = kept_size(text);

	memcpy(text->bytes + kept, bytes, MIN(size, sizeof(text->bytes) - kept));
	text->size += size;
}

static int on_target(http_parser *parser, const char *bytes, size_t size)
{
	append(&((struct http_request *)parser->data)->target, bytes, size);
	return GO_ON;
}

/* The library lets spaces into a field's name, and some servers would read "Host :" as Host. */
static int on_field(http_parser *parser, const char *bytes, size_t size)
{
	struct http_request *request = parser->data;

	if (request->in_value)
		request->field.size = 0;
	request->in_value = false;
	append(&request->field, bytes, size);
	return memchr(bytes, ' ', size) ? STOP : GO_ON;
}

static int on_value(http_parser *parser, const char *bytes, size_t size)
{
	struct http_request *request = parser->data;
	const struct http_text *field = &request->field;

	if (field->size == strlen("host") && strncasecmp(field->bytes, "host", field->size) == 0) {
		request->host_count += !request->in_value;
		append(&request->host, bytes, size);
	}
	request->in_value = true;
	return GO_ON;
}

static enum http_stage judge_url(const struct http_request *request, const struct http_text *text,
				 bool is_tunnel)
{
	struct http_parser_url url;

	http_parser_url_init(&url);
	if (http_parser_parse_url(text->bytes, kept_size(text), is_tunnel, &url) != 0 ||
	    !(url.field_set & 1 << UF_HOST))
		return HTTP_UNREADABLE;
	/* Only a path shows that the host was not cut short. */
	if (text->size > kept_size(text) && !(url.field_set & 1 << UF_PATH))
		return HTTP_UNREADABLE;

	const struct claim claim = {text->bytes + url.field_data[UF_HOST].off,
				    url.field_data[UF_HOST].len, is_tunnel ? url.port : 0};

	return request->judge.allows(request->judge.self, &claim) ? HTTP_IN_BODY : HTTP_REFUSED;
}

static enum http_stage judge_host_field(const struct http_request *request)
{
	const struct http_text *host = &request->host;
	size_t size = kept_size(host);
	struct http_text url = {0};

	if (request->host_count > 1 || size < host->size)
		return HTTP_UNREADABLE;
	while (size > 0 && (host->bytes[size - 1] == ' ' || host->bytes[size - 1] == '\t'))
		size--;
	if (size == 0)
		return HTTP_IN_BODY;
	for (const char *delimiter = "@/?#"; *delimiter; delimiter++)
		if (memchr(host->bytes, *delimiter, size))
			return HTTP_UNREADABLE;
	append(&url, "http://", strlen("http://"));
	append(&url, host->bytes, size);
	return judge_url(request, &url, false);
}

static int on_head_end(http_parser *parser)
{
	struct http_request *request = parser->data;
	const struct http_text *target = &request->target;
	const bool is_tunnel = parser->method == HTTP_CONNECT;
	const bool is_path = target->bytes[0] == '/' || target->bytes[0] == '*';

	request->stage =
		is_path && !is_tunnel ? HTTP_IN_BODY : judge_url(request, target, is_tunnel);
	if (request->stage == HTTP_IN_BODY)
		request->stage = judge_host_field(request);
	return request->stage == HTTP_IN_BODY ? GO_ON : STOP;
}

static int on_end(http_parser *parser)
{
	((struct http_request *)parser->data)->stage = parser->upgrade ? HTTP_UPGRADED : HTTP_ENDED;
	http_parser_pause(parser, 1);
	return GO_ON;
}

void http_request_begin(struct http_request *request, struct claim_judge judge)
{
	*request = (struct http_request){.judge = judge};
	http_parser_init(&request->parser, HTTP_REQUEST);
	request->parser.data = request;
}

size_t http_request_read(struct http_request *request, const uint8_t *bytes, size_t size)
{
	static const http_parser_settings callbacks = {
		.on_url = on_target,
		.on_header_field = on_field,
		.on_header_value = on_value,
		.on_headers_complete = on_head_end,
		.on_message_complete = on_end,
	};
	const size_t used =
		http_parser_execute(&request->parser, &callbacks, (const char *)bytes, size);
	const enum http_errno error = HTTP_PARSER_ERRNO(&request->parser);

	if (error != HPE_OK && error != HPE_PAUSED && request->stage != HTTP_REFUSED)
		request->stage = HTTP_UNREADABLE;
	return used;
}
