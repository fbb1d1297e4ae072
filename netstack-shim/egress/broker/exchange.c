/* How a request on a brokered connection begins, ends, and is accounted for. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "netstack-shim/egress/broker/session.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/core/wipe.h"

void exchange_begin(struct session *session)
{
	session->stage = SESSION_IDLE;
	http_message_begin(&session->request, HTTP_KIND_REQUEST);
	http_message_begin(&session->reply, HTTP_KIND_REPLY);
}

void exchange_record(struct session *session, unsigned status)
{
	const bool is_due = session->exchange.needs_record && session->egress->plan.is_audited;

	session->exchange.needs_record = false;
	if (!is_due)
		return;

	scoped_free char *host = net_host_text(session->client.destination);
	struct egress_event event = {.kind = EGRESS_REQUEST,
				     .id = session->client.log_id,
				     .status = status,
				     .secrets = session->exchange.secrets};

	egress_event_set_sender(&event, session->client.sender);
	EGRESS_SET(event.object, host);
	EGRESS_SET(event.verb, session->request.reader.line.verb);
	egress_event_set_path(&event, session->request.first);
	report_event(&event);
}

void exchange_end(struct session *session)
{
	struct exchange *exchange = &session->exchange;

	exchange_record(session, 0);
	vault_withdraw(session->egress->broker->vault, &exchange->wish);
	for (size_t i = 0; i < NET_MOST_SECRETS; i++)
		wipe_free(exchange->values[i]);
	mask_free(&exchange->mask);
	*exchange = (struct exchange){0};
	http_message_free(&session->request);
	http_message_free(&session->reply);
	/* It may hold an echo. */
	if (session->server.input.size == 0)
		explicit_bzero(session->server.buffer, sizeof(session->server.buffer));
}

void exchange_close(struct session *session)
{
	session->server.input.size = 0;
	exchange_end(session);
	session->stage = SESSION_CLOSING;
}

static void answer(struct session *session, enum http_status status, const char *text)
{
	scoped_free char *line = escape_text(text);

	session->is_cut = session->exchange.is_answered;
	if (!session->is_cut)
		rewrite_refusal(&session->request, status, line, session->guest.output);
	exchange_record(session, status);
	exchange_close(session);
}

static char *describe(const struct session *session)
{
	const struct http_message *request = &session->request;
	scoped_free char *host = net_host_text(session->client.destination);

	if (!request->has_head)
		return move_pointer(&host);
	return text_format("%s %s%s%.*s", request->reader.line.verb, host,
			   request->first[0] == '/' ? "" : " ", (int)strcspn(request->first, "?"),
			   request->first);
}

void exchange_refuse(struct session *session, const struct request_verdict *verdict)
{
	scoped_free char *object = describe(session);
	scoped_free char *word = verdict->rule ? escape_shell_word(verdict->rule) : NULL;
	scoped_free char *text =
		text_format("cordon: denied: %s, %s%s%s", object, verdict->reason,
			    word ? "; allow it with --allow-http " : "", word ? word : "");

	report_refusal(session->egress,
		       &(struct refusal){EGRESS_DENIED_REQUEST, session->client.sender, object,
					 verdict->reason, word ? "--allow-http" : NULL,
					 .value = verdict->rule});
	answer(session, verdict->status, text);
}

void exchange_fail(struct session *session, const char *format, ...)
{
	scoped_free char *host = net_host_text(session->client.destination);
	char cause[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);

	scoped_free char *text = text_format("cordon: a request to %s failed: %s", host, cause);

	report_notice(session->egress, "%s", text + strlen("cordon: "));
	answer(session, HTTP_STATUS_BAD_GATEWAY, text);
}
