#include "netstack-shim/egress/http/http_request.h"

#include <event2/http.h>
#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "base/text.h"

static size_t kept_size(const struct http_text *text)
{
	return MIN(text->size, sizeof(text->bytes));
}

static void append(struct http_text *text, const void *bytes, size_t size)
{
	const size_t kept = kept_size(text);

	memcpy(text->bytes + kept, bytes, MIN(size, sizeof(text->bytes) - kept));
	text->size += size;
}

static bool is_in_field(const struct http_request *request, const char *name)
{
	return request->field.size == strlen(name) &&
	       strncasecmp(request->field.bytes, name, request->field.size) == 0;
}

static const char *on_text(void *self, enum http_part part, bool begins, struct span piece)
{
	struct http_request *request = self;

	if (part == HTTP_PART_FIRST) {
		append(&request->target, piece.bytes, piece.size);
	} else if (part == HTTP_PART_NAME) {
		request->field.size = begins ? 0 : request->field.size;
		append(&request->field, piece.bytes, piece.size);
	} else if (is_in_field(request, "Host")) {
		request->host_count += begins;
		append(&request->host, piece.bytes, piece.size);
	} else {
		request->has_upgrade |= is_in_field(request, "Upgrade");
	}
	return NULL;
}

static enum http_stage judge_host(const struct http_request *request, const char *host, int port)
{
	const struct claim claim = {host, strlen(host), (uint16_t)port};

	return request->judge.allows(request->judge.self, &claim) ? HTTP_IN_BODY : HTTP_REFUSED;
}

static enum http_stage judge_url(const struct http_request *request, const char *text, bool is_cut,
				 bool is_tunnel)
{
	struct evhttp_uri *url = evhttp_uri_parse_with_flags(text, EVHTTP_URI_NONCONFORMANT);

	if (!url)
		return HTTP_UNREADABLE;

	const char *host = evhttp_uri_get_host(url);
	const int port = is_tunnel ? evhttp_uri_get_port(url) : 0;
	/* Only a path shows that the host was not cut short. */
	const bool is_readable = host && *host && (!is_tunnel || port > 0) &&
				 (!is_cut || evhttp_uri_get_path(url)[0] == '/');
	const enum http_stage stage =
		is_readable ? judge_host(request, host, port) : HTTP_UNREADABLE;

	evhttp_uri_free(url);
	return stage;
}

/* HOST or HOST:PORT, and nothing else that a URL could have. */
static enum http_stage judge_authority(const struct http_request *request,
				       const struct http_text *text, bool is_tunnel)
{
	size_t size = kept_size(text);

	if (size < text->size)
		return HTTP_UNREADABLE;
	while (size > 0 && (text->bytes[size - 1] == ' ' || text->bytes[size - 1] == '\t'))
		size--;
	if (size == 0)
		return HTTP_IN_BODY;

	scoped_free char *url = text_format("http://%.*s", (int)size, text->bytes);

	return strpbrk(url + strlen("http://"), "@/?#") ? HTTP_UNREADABLE
							: judge_url(request, url, false, is_tunnel);
}

static bool opens_tunnel(const struct http_request *request)
{
	return start_line_has_verb(&request->reader.line, "CONNECT");
}

static enum http_stage judge_target(const struct http_request *request)
{
	const struct http_text *target = &request->target;

	if (opens_tunnel(request))
		return judge_authority(request, target, true);
	if (target->bytes[0] == '/' || (target->bytes[0] == '*' && target->size == 1))
		return HTTP_IN_BODY;

	scoped_free char *url = must_have(strndup(target->bytes, kept_size(target)));

	return judge_url(request, url, target->size > kept_size(target), false);
}

static enum http_stage judge_head(const struct http_request *request)
{
	const enum http_stage stage = judge_target(request);

	if (stage != HTTP_IN_BODY)
		return stage;
	return request->host_count > 1 ? HTTP_UNREADABLE
				       : judge_authority(request, &request->host, false);
}

void http_request_begin(struct http_request *request, struct claim_judge judge)
{
	*request = (struct http_request){.judge = judge};
	http_reader_begin(&request->reader, HTTP_KIND_REQUEST,
			  (struct http_listener){on_text, request});
}

size_t http_request_read(struct http_request *request, const uint8_t *bytes, size_t size)
{
	struct span input = {bytes, size};

	while (input.size > 0 && request->stage <= HTTP_IN_BODY) {
		const enum http_step step = http_reader_read(&request->reader, &input);

		if (step == HTTP_STEP_HEAD)
			request->stage = judge_head(request);
		else if (step == HTTP_STEP_END)
			request->stage = request->has_upgrade || opens_tunnel(request)
						 ? HTTP_UPGRADED
						 : HTTP_ENDED;
		else if (step == HTTP_STEP_FAULT)
			request->stage = HTTP_UNREADABLE;
	}
	return size - input.size;
}
