#include "netstack-shim/egress/broker/broker.h"

#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/egress/broker/authority.h"
#include "netstack-shim/egress/broker/roots.h"
#include "netstack-shim/egress/broker/session.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/http/first_line.h"
#include "netstack-shim/egress/relay/guest_socket.h"
#include "policy/net/http_rules.h"
#include "policy/net/secrets.h"

/* A connection whose protocol is not known yet. */
struct newcomer {
	struct egress *egress;
	struct broker_client client;
	struct host_fd guest;
	struct host_fd server;
	struct event *guest_speaks;
	struct event *server_speaks;
};

static int publish_trust(const struct egress *egress, struct host_fd trust)
{
	scoped_free char *certificate = authority_certificate(egress->broker->authority);
	/* Java's store takes time to make, and a preset's bucket does not need it. */
	const bool needs_store = net_settings_ask_for_broker(&egress->plan.settings);
	scoped_free char *bundle =
		text_format("%s\n%s", certificate, needs_store ? egress->plan.system_roots : "");
	scoped_writer out = {0};

	wire_put_string(&out, certificate);
	roots_put_java_store(&out, bundle);
	return out.failed ? -ENOMEM : host_fd_write_all(trust, out.data, out.size);
}

int broker_create(struct egress *egress, struct host_fd trust, struct problem *problem)
{
	struct broker *broker = egress->broker = must_have(calloc(1, sizeof(*broker)));

	broker->authority = authority_create();
	broker->vault = vault_create(egress);

	const int err = publish_trust(egress, trust);

	if (err < 0)
		return problem_set(
			problem, err,
			"cannot hand over the broker's certificate: %s; check `ulimit -f`",
			strerror(-err));
	return roots_create(&egress->plan, &broker->roots, problem);
}

bool broker_serves(const struct egress *egress, struct net_destination destination)
{
	return http_rules_govern(&egress->rules, destination) ||
	       secrets_go_to(&egress->rules, destination);
}

static bool looks_like_http(const uint8_t *bytes, size_t size)
{
	struct first_line line = {0};

	first_line_read(&line, bytes, size);
	return line.kind == LINE_HTTP && !line.is_preface;
}

static void direct(struct newcomer *newcomer, const uint8_t *bytes, size_t size)
{
	struct egress *egress = newcomer->egress;
	const struct broker_client *client = &newcomer->client;
	const bool is_tls = size > 0 && bytes[0] == SSL3_RT_HANDSHAKE;

	if (!is_tls && !looks_like_http(bytes, size) &&
	    !http_rules_govern(&egress->rules, client->destination)) {
		client->declined(client->self, &newcomer->guest, &newcomer->server);
	} else if (egress->broker->sessions < MOST_SESSIONS) {
		session_start(egress, *client, &newcomer->guest, &newcomer->server, is_tls);
	} else {
		report_notice(egress, "ending new connections to the broker while %d are open",
			      MOST_SESSIONS);
		client->ended(client->self, (struct traffic){0});
	}
}

static void on_first_bytes(evutil_socket_t fd, short what, void *self)
{
	struct newcomer *newcomer = self;
	uint8_t bytes[512];
	const ssize_t size = guest_socket_peek(newcomer->guest, bytes, sizeof(bytes));

	(void)what;
	if (fd == newcomer->guest.raw && size < 0 && errno == EAGAIN)
		return;
	event_free(newcomer->guest_speaks);
	event_free(newcomer->server_speaks);
	direct(newcomer, bytes, size > 0 ? (size_t)size : 0);
	host_fd_close(&newcomer->guest);
	host_fd_close(&newcomer->server);
	relays_let_go(newcomer->egress->relays);
	free(newcomer);
}

static struct event *await_bytes(struct newcomer *newcomer, struct host_fd fd)
{
	struct event *event =
		must_have(event_new(newcomer->egress->loop, fd.raw, EV_READ | EV_ET | EV_PERSIST,
				    on_first_bytes, newcomer));

	event_add(event, NULL);
	return event;
}

void broker_take(struct egress *egress, struct broker_client client, struct host_fd *guest,
		 struct host_fd *server)
{
	struct newcomer *newcomer = must_have(malloc(sizeof(*newcomer)));

	*newcomer = (struct newcomer){egress, client, host_fd_move(guest),
				      .server = host_fd_move(server)};
	newcomer->guest_speaks = await_bytes(newcomer, newcomer->guest);
	newcomer->server_speaks = await_bytes(newcomer, newcomer->server);
	relays_hold(egress->relays);
}
