#include "netstack-shim/egress/broker/rewrite.h"

#include <string.h>

static const char *const per_connection[] = {
	"Connection", "Keep-Alive",	"Proxy-Connection",  "TE",	"Trailer",
	"Upgrade",    "HTTP2-Settings", "Transfer-Encoding", "Alt-Svc", "Content-Length",
	NULL,
};

/* With these, an echo could come compressed, or a few bytes at a time. */
static const char *const obscuring[] = {
	"Accept-Encoding", "Accept-Charset",	       "Range", "If-Range",
	"Request-Range",   "Sec-WebSocket-Extensions", NULL,
};

static bool has_body(const struct http_message *message)
{
	return message->reader.is_chunked ||
	       (message->length && message->length[strspn(message->length, "0")]);
}

struct terms rewrite_choose_terms(const struct http_message *request, bool is_masked)
{
	const struct start_line *line = &request->reader.line;
	/* A server that ignores this body would take it for a further, unchecked request. */
	const bool has_odd_body = has_body(request) && !start_line_has_verb(line, "POST") &&
				  !start_line_has_verb(line, "PUT") &&
				  !start_line_has_verb(line, "PATCH");

	return (struct terms){
		.is_masked = is_masked,
		.upgrades = start_line_has_verb(line, "GET") && request->asks_upgrade &&
			    !has_body(request) &&
			    http_message_says(request, "Upgrade", "websocket"),
		.closes = !request->keeps_connection || has_odd_body,
	};
}

static void end_head(const struct http_message *message, struct terms terms, struct evbuffer *out)
{
	if (message->reader.is_chunked)
		evbuffer_add_printf(out, "Transfer-Encoding: chunked\r\n");
	if (message->length)
		evbuffer_add_printf(out, "Content-Length: %s\r\n", message->length);
	if (terms.upgrades)
		evbuffer_add_printf(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
	else if (terms.closes)
		evbuffer_add_printf(out, "Connection: close\r\n");
	evbuffer_add_printf(out, "\r\n");
}

void rewrite_request(const struct http_message *request, struct terms terms,
		     const struct placeholders *placeholders, char *const values[],
		     struct evbuffer *out)
{
	evbuffer_add_printf(out, "%s ", request->reader.line.verb);
	placeholder_fill_target(placeholders, values, request->first, out);
	evbuffer_add_printf(out, " HTTP/1.%u\r\n", request->reader.line.minor);
	for (size_t i = 0; i < request->field_count; i++) {
		const struct http_field *field = &request->fields[i];

		if (http_name_in(field->name, per_connection) ||
		    (terms.is_masked && http_name_in(field->name, obscuring)))
			continue;
		evbuffer_add_printf(out, "%s: ", field->name);
		placeholder_fill(placeholders, values, field, out);
		evbuffer_add_printf(out, "\r\n");
	}
	if (terms.is_masked)
		evbuffer_add_printf(out, "Accept-Encoding: identity\r\n");
	end_head(request, terms, out);
}

const char *rewrite_check_reply(const struct http_message *reply, struct terms terms)
{
	const unsigned status = reply->reader.line.status;
	const bool is_empty = reply->reader.is_bare || (reply->length && !has_body(reply));

	if (status < HTTP_STATUS_CONTINUE)
		return "a status below 100";
	if (status == HTTP_STATUS_SWITCHING_PROTOCOLS &&
	    !(terms.upgrades && http_message_says(reply, "Upgrade", "websocket")))
		return "a change of protocol that was not asked for";
	if (!terms.is_masked)
		return NULL;
	if (http_message_find(reply, "Sec-WebSocket-Extensions") ||
	    (!is_empty && http_message_find(reply, "Content-Encoding") &&
	     !http_message_says(reply, "Content-Encoding", "identity")))
		return "an encoding in which cordon cannot look for the secret";
	if (status == HTTP_STATUS_PARTIAL_CONTENT && http_message_find(reply, "Content-Range"))
		return "a range that was not asked for";
	return NULL;
}

void rewrite_reply(const struct http_message *reply, struct terms terms, const struct mask *mask,
		   struct evbuffer *out)
{
	const unsigned status = reply->reader.line.status;
	struct evbuffer *head = must_have(evbuffer_new());

	evbuffer_add_printf(head, "HTTP/1.1 %u %s\r\n", status, reply->first);
	for (size_t i = 0; i < reply->field_count; i++)
		if (!http_name_in(reply->fields[i].name, per_connection))
			evbuffer_add_printf(head, "%s: %s\r\n", reply->fields[i].name,
					    reply->fields[i].value);
	mask_whole(mask, evbuffer_pullup(head, -1), evbuffer_get_length(head));
	evbuffer_add_buffer(out, head);
	evbuffer_free(head);
	terms.upgrades = status == HTTP_STATUS_SWITCHING_PROTOCOLS;
	terms.closes &= status >= HTTP_STATUS_OK;
	end_head(reply, terms, out);
}

void rewrite_body(const struct http_message *message, struct span piece, bool is_last,
		  struct evbuffer *out)
{
	if (piece.size > 0 && message->reader.is_chunked)
		evbuffer_add_printf(out, "%zx\r\n", piece.size);
	if (piece.size > 0)
		evbuffer_add(out, piece.bytes, piece.size);
	if (message->reader.is_chunked)
		evbuffer_add_printf(out, "%s%s", piece.size > 0 ? "\r\n" : "",
				    is_last ? "0\r\n\r\n" : "");
}

void rewrite_refusal(const struct http_message *request, enum http_status status, const char *text,
		     struct evbuffer *out)
{
	const char *phrase = status == HTTP_STATUS_BAD_REQUEST ? "Bad Request"
			     : status == HTTP_STATUS_FORBIDDEN ? "Forbidden"
							       : "Bad Gateway";

	evbuffer_add_printf(out,
			    "HTTP/1.1 %u %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
			    "Content-Length: %zu\r\nConnection: close\r\n\r\n",
			    status, phrase, strlen(text) + 1);
	if (!start_line_has_verb(&request->reader.line, "HEAD"))
		evbuffer_add_printf(out, "%s\n", text);
}
