/* A reply's way from the server to the guest. */
#include "netstack-shim/egress/broker/session.h"

static void fail(struct session *session, const char *fault)
{
	exchange_fail(session, "the server replied with %s", fault);
}

static bool is_interim(const struct http_message *reply)
{
	return reply->reader.line.status < HTTP_STATUS_OK &&
	       reply->reader.line.status != HTTP_STATUS_SWITCHING_PROTOCOLS;
}

static void pass_head(struct session *session)
{
	const struct http_message *reply = &session->reply;
	struct exchange *exchange = &session->exchange;
	const char *fault = rewrite_check_reply(reply, exchange->terms);

	if (fault) {
		fail(session, fault);
		return;
	}
	if (!is_interim(reply)) {
		/* After an early reply, nobody knows whether the server still reads a body. */
		exchange->terms.closes |=
			!reply->keeps_connection || session->stage != SESSION_SENT;
		exchange->is_answered = true;
		exchange_record(session, reply->reader.line.status);
	}
	rewrite_reply(reply, exchange->terms, &exchange->mask, session->guest.output);
}

static void pass_body(struct session *session, struct span piece, bool is_last)
{
	struct evbuffer *masked = must_have(evbuffer_new());

	mask_stream(&session->exchange.mask, piece, is_last, masked);
	piece = (struct span){evbuffer_pullup(masked, -1), evbuffer_get_length(masked)};
	rewrite_body(&session->reply, piece, is_last, session->guest.output);
	evbuffer_free(masked);
}

static void end_reply(struct session *session)
{
	if (is_interim(&session->reply)) {
		http_message_begin(&session->reply, HTTP_KIND_REPLY);
		session->reply.reader.expects_no_body =
			start_line_has_verb(&session->request.reader.line, "HEAD");
		return;
	}
	pass_body(session, (struct span){0}, true);
	if (session->reply.reader.line.status == HTTP_STATUS_SWITCHING_PROTOCOLS) {
		session->stage = SESSION_WEBSOCKET;
	} else if (session->exchange.terms.closes) {
		exchange_close(session);
	} else {
		exchange_end(session);
		exchange_begin(session);
		session->is_reused = true;
	}
}

static void read_reply(struct session *session)
{
	switch (http_message_read(&session->reply, &session->server.input)) {
	case HTTP_STEP_MORE:
		break;
	case HTTP_STEP_HEAD:
		pass_head(session);
		break;
	case HTTP_STEP_BODY:
		pass_body(session, session->reply.reader.body, false);
		break;
	case HTTP_STEP_END:
		end_reply(session);
		break;
	case HTTP_STEP_FAULT:
		fail(session, session->reply.reader.fault);
		break;
	}
}

/* Clients try again by themselves when a kept connection ends before a reply. */
static void meet_end(struct session *session)
{
	if (!session->server.was_reset &&
	    http_message_read(&session->reply, &session->server.input) == HTTP_STEP_END) {
		end_reply(session);
	} else if (session->is_reused || session->exchange.is_answered) {
		session->is_cut = true;
		session->guest.was_reset = session->server.was_reset;
		exchange_close(session);
	} else {
		exchange_fail(session, "the server closed the connection without a reply");
	}
}

static void pass_frames(struct session *session)
{
	const struct span input = span_take(&session->server.input, SIZE_MAX);

	session->guest.was_reset |= input.size == 0 && session->server.was_reset;
	if (input.size == 0)
		exchange_close(session);
	else if (!session->exchange.terms.is_masked)
		evbuffer_add(session->guest.output, input.bytes, input.size);
	else if (!websocket_pass(&session->websocket, &session->exchange.mask, input,
				 session->guest.output))
		fail(session, "a WebSocket frame in which cordon cannot look for the secret");
}

bool downstream_step(struct session *session)
{
	const struct link *server = &session->server;
	const enum session_stage stage = session->stage;

	if ((server->input.size == 0 && !server->ended) || !link_has_room(&session->guest))
		return false;
	if (stage == SESSION_SECURING || stage == SESSION_MINTING || stage == SESSION_CLOSING)
		return false;
	if (stage == SESSION_IDLE) /* bytes that answer nothing, or the end */
		exchange_close(session);
	else if (stage == SESSION_WEBSOCKET)
		pass_frames(session);
	else if (server->input.size > 0)
		read_reply(session);
	else
		meet_end(session);
	return true;
}
