#include "netstack-shim/egress/broker/session.h"

#include <openssl/err.h>

#include "base/scoped.h"
#include "netstack-shim/egress/broker/authority.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/core/wipe.h"

enum {
	ROUNDS_PER_TURN = 32
};

static void explain_handshake(const struct session *session)
{
	const char *reason = ERR_reason_error_string(session->guest.reason);

	if (!reason || session->guest.bytes_read > 0)
		return;

	scoped_free char *host = net_host_text(session->client.destination);

	report_notice(
		session->egress,
		"%s failed at TLS with the broker for %s (%s); it must speak HTTP/1.1, and trust "
		"the certificate in /etc/cordon-ca.pem",
		session->client.sender->program, host, reason);
}

static void destroy(struct session *session)
{
	const struct traffic traffic = {session->server.bytes_written, session->server.bytes_read};

	explain_handshake(session);
	exchange_end(session);
	event_free(session->next_turn);
	event_free(session->patience);
	link_close(&session->guest);
	link_close(&session->server);
	session->client.ended(session->client.self, traffic);
	session->egress->broker->sessions--;
	relays_let_go(session->egress->relays);
	wipe_free(session);
}

static bool has_output(const struct link *link)
{
	return evbuffer_get_length(link->output) > 0;
}

static void pass_on_ends(struct session *session)
{
	if (session->stage == SESSION_WEBSOCKET && link_is_drained(&session->guest))
		link_shut(&session->server, true);
	if (session->stage == SESSION_CLOSING && !session->guest.was_reset &&
	    !link_is_shaking_hands(&session->guest))
		link_shut(&session->guest, !session->is_cut);
}

/* A guest that has only stopped writing still gets its reply, and what it sent still leaves. */
static bool is_over(const struct session *session)
{
	const struct link *guest = &session->guest;
	const enum session_stage stage = session->stage;

	if (guest->broken || (guest->was_reset && stage == SESSION_CLOSING && !has_output(guest)))
		return true;
	if (!link_is_drained(guest) || (has_output(&session->server) && stage != SESSION_CLOSING))
		return false;
	if (stage == SESSION_SENT || stage == SESSION_WEBSOCKET || has_output(guest))
		return link_is_deserted(guest);
	return true;
}

/* Each step uses up input or changes the stage, and input is bounded, so the inner loops end. */
static bool take_round(struct session *session)
{
	bool busy = link_move(&session->guest);

	while (upstream_step(session))
		busy = true;
	busy |= link_move(&session->server);
	while (downstream_step(session))
		busy = true;
	return busy;
}

static void take_turn(void *self)
{
	struct session *session = self;
	bool busy = true;

	for (int i = 0; i < ROUNDS_PER_TURN && busy; i++)
		busy = take_round(session);
	pass_on_ends(session);
	if (is_over(session))
		destroy(session);
	else if (busy)
		session_wake(session);
}

static void on_timer(evutil_socket_t fd, short what, void *self)
{
	(void)fd;
	(void)what;
	take_turn(self);
}

void session_wake(struct session *session)
{
	event_add(session->next_turn, &(struct timeval){0});
}

void session_start(struct egress *egress, struct broker_client client, struct host_fd *guest,
		   struct host_fd *server, bool is_tls)
{
	struct session *session = must_have(calloc(1, sizeof(*session)));

	session->egress = egress;
	session->client = client;
	session->next_turn = must_have(evtimer_new(egress->loop, on_timer, session));
	session->patience = must_have(evtimer_new(egress->loop, on_timer, session));
	session->guest.is_guests = true;
	session->guest.client = &session->client;
	link_open(&session->guest, egress->loop, guest, take_turn, session);
	link_open(&session->server, egress->loop, server, take_turn, session);
	if (is_tls)
		link_secure(&session->guest,
			    authority_impersonate(egress->broker->authority, client.destination));
	exchange_begin(session);
	egress->broker->sessions++;
	relays_hold(egress->relays);
}
