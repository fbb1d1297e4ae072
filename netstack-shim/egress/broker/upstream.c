/* A request's way from the guest to the server. */
#include <openssl/err.h>
#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "netstack-shim/egress/broker/placeholder.h"
#include "netstack-shim/egress/broker/roots.h"
#include "netstack-shim/egress/broker/session.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/core/wipe.h"
#include "policy/net/secrets.h"

static const struct timeval handshake_patience = {.tv_sec = 30};

static struct placeholders placeholders_of(const struct session *session)
{
	return (struct placeholders){&session->egress->rules, &session->egress->plan.placeholders,
				     session->client.destination};
}

/* A server that got the value in a query may echo it as it came, and escape that once more. */
static void mask_value(struct mask *mask, const struct secret_rule *secret, const char *value)
{
	scoped_wipe char *escaped = secret->place_count ? placeholder_escape_value(value) : NULL;

	mask_add(mask, value);
	if (escaped)
		mask_add(mask, escaped);
}

static void send_head(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	const struct egress *egress = session->egress;
	const struct placeholders placeholders = placeholders_of(session);

	/* A server may also show a value that an earlier request gave it. */
	for (size_t i = 0; i < egress->rules.secret_count; i++) {
		const char *value = exchange->values[i];

		if (value)
			exchange->secrets |= (uint64_t)1 << i;
		else if (secret_goes_to(&egress->rules.secrets[i], session->client.destination))
			value = vault_find(egress->broker->vault, i, session->client.destination);
		if (value)
			mask_value(&exchange->mask, &egress->rules.secrets[i], value);
	}
	rewrite_request(&session->request, exchange->terms, &placeholders, exchange->values,
			session->server.output);
	session->reply.reader.expects_no_body =
		start_line_has_verb(&session->request.reader.line, "HEAD");
	session->stage = SESSION_SENDING;
}

static void gather_values(struct session *session);

static void on_minted(void *self, const char *value)
{
	struct session *session = self;
	const size_t secret = session->exchange.wish.secret;

	if (value) {
		session->exchange.values[secret] = text_copy(value);
		gather_values(session);
	} else {
		exchange_fail(session, "--secret-from gave no value for %s",
			      session->egress->rules.secrets[secret].name);
	}
	session_wake(session);
}

static void mint(struct session *session, size_t secret)
{
	const struct http_message *request = &session->request;

	/* The command may decide by the path, so it must see all of it. */
	if (strcspn(request->first, "?") >= EGRESS_PATH_SIZE) {
		exchange_fail(session, "its path is too long to tell --secret-from");
		return;
	}
	session->stage = SESSION_MINTING;
	session->exchange.wish = (struct wish){.secret = secret,
					       .destination = session->client.destination,
					       .verb = request->reader.line.verb,
					       .target = request->first,
					       .done = on_minted,
					       .self = session};
	vault_wish(session->egress->broker->vault, &session->exchange.wish);
}

/* The one place where a request gets values. It is allowed, and its server has been verified. */
static void gather_values(struct session *session)
{
	const struct egress *egress = session->egress;
	const struct net_destination destination = session->client.destination;
	const struct placeholders placeholders = placeholders_of(session);
	char **values = session->exchange.values;

	for (size_t i = 0; session->server.tls && i < egress->rules.secret_count; i++) {
		if (values[i] || !secret_goes_to(&egress->rules.secrets[i], destination) ||
		    !placeholder_is_used(&placeholders, i, &session->request))
			continue;
		values[i] = text_copy_optional(vault_find(egress->broker->vault, i, destination));
		if (!values[i]) {
			mint(session, i);
			return;
		}
	}
	send_head(session);
}

static bool await_handshake(struct session *session)
{
	const struct link *server = &session->server;
	const long verdict = SSL_get_verify_result(server->tls);
	const char *reason = ERR_reason_error_string(server->reason);

	if (link_is_shaking_hands(server) && evtimer_pending(session->patience, NULL))
		return false;
	evtimer_del(session->patience);
	if (verdict != X509_V_OK)
		exchange_fail(session,
			      "its certificate was refused (%s); if it comes from an authority of "
			      "your own, name that with --ca-file",
			      X509_verify_cert_error_string(verdict));
	else if (!SSL_is_init_finished(server->tls) || !SSL_get0_peer_certificate(server->tls))
		exchange_fail(session,
			      "the TLS handshake did not finish (%s); check the host and port",
			      reason ? reason : "no answer");
	else
		gather_values(session);
	return true;
}

static void secure(struct session *session, bool says_localhost)
{
	static const struct net_name localhost = {"localhost"};
	struct net_destination expected = session->client.destination;

	if (says_localhost)
		expected.name = &localhost;
	link_secure(&session->server, roots_expect(session->egress->broker->roots, expected));
	event_add(session->patience, &handshake_patience);
	session->stage = SESSION_SECURING;
}

/* The advice has a condition, because a guest may ask for a place that the server would publish. */
static void report_misplaced(const struct session *session, size_t secret)
{
	const struct placeholders placeholders = placeholders_of(session);
	const struct net_destination destination = session->client.destination;
	const char *name = placeholders.rules->secrets[secret].name;
	scoped_free char *host = destination.name ? net_destination_text(destination)
						  : net_rule_allowing(destination);
	scoped_list places = {0};

	if (placeholder_find_misplaced(&placeholders, secret, &session->request, &places))
		report_notice(
			session->egress,
			"%s sent the placeholder of %s to %s in a path or inside a longer text, "
			"where it is never replaced; send it as a word of a header field, or as "
			"the "
			"whole value of a parameter",
			session->client.sender->program, name, host);
	for (size_t i = 0; i < places.count; i++) {
		scoped_free char *rule = text_format("%s@%s %s", name, host, places.items[i]);
		scoped_free char *word = escape_shell_word(rule);

		report_notice(
			session->egress,
			"%s sent the placeholder of %s in %s, where it is not replaced; if the "
			"server's manual asks for the key there, add --secret %s",
			session->client.sender->program, name, places.items[i], word);
	}
}

static void judge(struct session *session)
{
	const struct egress *egress = session->egress;
	const struct request_filter filter = {&egress->rules, &egress->plan.placeholders,
					      session->client.destination,
					      session->guest.tls != NULL};
	struct request_verdict verdict = request_filter_check(&filter, &session->request);

	session->exchange.needs_record = true;
	session->exchange.terms = rewrite_choose_terms(
		&session->request, secrets_go_to(filter.rules, filter.destination));
	for (size_t i = 0; !verdict.status && i < egress->rules.secret_count; i++)
		report_misplaced(session, i);
	if (verdict.status)
		exchange_refuse(session, &verdict);
	else if (filter.is_tls && !session->server.tls)
		secure(session, verdict.says_localhost);
	else
		gather_values(session);
	request_verdict_free(&verdict);
}

static void refuse_malformed(struct session *session)
{
	scoped_free char *reason = text_format("with %s", session->request.reader.fault);

	exchange_refuse(session,
			&(struct request_verdict){HTTP_STATUS_BAD_REQUEST, .reason = reason});
}

static void read_request(struct session *session)
{
	struct http_message *request = &session->request;

	switch (http_message_read(request, &session->guest.input)) {
	case HTTP_STEP_MORE:
		break;
	case HTTP_STEP_HEAD:
		judge(session);
		break;
	case HTTP_STEP_BODY:
		rewrite_body(request, request->reader.body, false, session->server.output);
		break;
	case HTTP_STEP_END:
		rewrite_body(request, (struct span){0}, true, session->server.output);
		session->stage = SESSION_SENT;
		break;
	case HTTP_STEP_FAULT:
		refuse_malformed(session);
		break;
	}
}

bool upstream_step(struct session *session)
{
	struct span *input = &session->guest.input;
	const enum session_stage stage = session->stage;

	if (stage == SESSION_SECURING)
		return await_handshake(session);
	if (input->size == 0 || stage == SESSION_MINTING || stage == SESSION_SENT)
		return false;
	if (stage != SESSION_CLOSING && !link_has_room(&session->server))
		return false;
	if (stage == SESSION_IDLE || stage == SESSION_SENDING) {
		read_request(session);
		return true;
	}
	if (stage == SESSION_WEBSOCKET)
		evbuffer_add(session->server.output, input->bytes, input->size);
	input->size = 0;
	return true;
}
