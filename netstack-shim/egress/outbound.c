#include "netstack-shim/egress/outbound.h"

#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "netstack-shim/egress/broker/broker.h"
#include "netstack-shim/egress/core/channel.h"
#include "netstack-shim/egress/core/decoys.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/dns/name_server.h"
#include "netstack-shim/egress/dns/name_table.h"
#include "netstack-shim/egress/questions.h"
#include "netstack-shim/egress/relay/connection_log.h"
#include "netstack-shim/egress/relay/guest_socket.h"
#include "netstack-shim/egress/relay/proxy.h"
#include "netstack-shim/egress/relay/relay.h"
#include "policy/net/http_rules.h"

enum {
	/* As on a machine with no network. Programs give up on this, but retry ECONNREFUSED. */
	REFUSAL = ENETUNREACH
};

struct connection {
	struct egress *egress;
	struct ticket ticket;
	struct sender sender;
	struct host_fd guest;
	uint32_t filler;
	bool announced;
	const struct net_name *name; /* NULL if the guest dialled a real address */
	bool address_suffices;	     /* it could have done so */
	bool has_address;	     /* false if a proxy resolves the name */
	struct in6_addr address;     /* among those that are dialled; one with HTTP rules, if any */
	uint64_t log_id;
	struct inspector inspector;
	struct decoy_search decoys;
};

static struct net_destination with_address(const struct connection *connection,
					   const struct in6_addr *address)
{
	return (struct net_destination){connection->name, address, connection->ticket.address.port};
}

static void destroy(struct connection *connection)
{
	host_fd_close(&connection->guest);
	egress_release(connection->egress);
	free(connection);
}

static void on_ended(void *self, struct traffic traffic)
{
	struct connection *connection = self;

	connection_log_close(connection->egress, connection->log_id, traffic);
	destroy(connection);
}

static void fail(struct connection *connection, int error)
{
	channel_answer(connection->egress, connection->ticket, UPLINK_CONNECTED, error);
	destroy(connection);
}

/* For a failure that is no denial. The log has it, so that a scan of ports shows. */
static void fail_unreached(struct connection *connection, int error)
{
	struct egress_event event = {.kind = EGRESS_UNREACHED, .id = (uint64_t)error};
	scoped_free char *text =
		net_destination_text(with_address(connection, &connection->ticket.address.address));

	egress_event_set_sender(&event, &connection->sender);
	EGRESS_SET(event.object, text);
	if (connection->egress->plan.is_audited)
		report_event(&event);
	fail(connection, error);
}

/* Called before each step that may take time, so that a quick refusal is the first answer. */
static void announce(struct connection *connection)
{
	if (!connection->announced)
		channel_answer(connection->egress, connection->ticket, UPLINK_DIALLING, 0);
	connection->announced = true;
}

static bool allows_other_host(const struct connection *connection, struct net_destination claimed,
			      const char *context)
{
	struct egress *egress = connection->egress;
	const struct net_decision decision = net_judge(&egress->rules, claimed);

	if (decision.verdict != NET_ALLOWED) {
		report_decision(egress, &connection->sender, claimed, decision, context);
		return false;
	}
	if (!http_rules_govern(&egress->rules, claimed))
		return true;

	scoped_free char *object = net_destination_text(claimed);
	scoped_free char *reason = text_format("%s, which would get past its HTTP rules", context);

	report_refusal(egress, &(struct refusal){EGRESS_DENIED_CONNECT, &connection->sender, object,
						 .reason = reason});
	return false;
}

static bool allows_claim(void *self, const struct claim *claim)
{
	const struct connection *connection = self;
	const uint16_t own_port = connection->ticket.address.port;
	struct net_destination claimed = {.port = claim->port ? claim->port : own_port};
	struct net_name name;
	struct in6_addr address;

	if (net_name_parse(claim->host, claim->size, &name)) {
		if (claimed.port == own_port && text_equal(name.text, connection->name->text))
			return true;
		claimed.name = &name;
	}

	scoped_free char *host = must_have(strndup(claim->host, claim->size));
	scoped_free char *context =
		text_format("by naming it inside a connection to %s", connection->name->text);

	if (!claimed.name && (strlen(host) < claim->size || !net_address_parse(host, &address))) {
		text_replace(&context, text_format("which is not a host name, %s", context));
		report_refusal(connection->egress,
			       &(struct refusal){EGRESS_DENIED_CONNECT, &connection->sender, host,
						 .reason = context});
		return false;
	}
	if (!claimed.name) {
		/* A client that looked the name up itself may put the result in its Host field. */
		if (claimed.port == own_port &&
		    IN6_ARE_ADDR_EQUAL(&address, &connection->ticket.address.address))
			return true;
		claimed.address = &address;
	}
	return allows_other_host(connection, claimed, context);
}

/* The options that would allow each address that the name leads to; or "", as behind a proxy. */
static char *options_for_addresses(const struct connection *connection)
{
	const struct egress *egress = connection->egress;
	const struct known_name *known = name_table_find(egress->names, connection->name);
	char *options = text_copy("");

	for (size_t i = 0; known && connection->has_address && i < known->addresses.count; i++) {
		struct net_destination there = with_address(connection, &known->addresses.items[i]);

		if (net_judge(&egress->rules, there).verdict != NET_ALLOWED)
			continue;
		there.name = NULL;

		scoped_free char *rule = net_destination_text(there);
		scoped_free char *word = escape_shell_word(rule);

		text_replace(&options,
			     text_format("%s%s--allow-net %s", options, *options ? " " : "", word));
	}
	return options;
}

static bool tolerates(void *self)
{
	const struct connection *connection = self;
	const enum inspector_state state = connection->inspector.state;

	if (state == INSPECT_REFUSED)
		return false;
	if (connection->address_suffices)
		return true;

	scoped_free char *object = net_destination_text(with_address(connection, NULL));
	scoped_free char *reason = text_format(
		"with %s whose host cordon cannot read; that passes only if the server's address "
		"is allowed too",
		state == INSPECT_UNREADABLE_TLS ? "a TLS hello" : "an HTTP request");
	scoped_free char *options = options_for_addresses(connection);

	report_refusal(connection->egress,
		       &(struct refusal){EGRESS_DENIED_CONNECT, &connection->sender, object,
					 .reason = reason, .options = options});
	return false;
}

static void search_for_decoys(void *self, const uint8_t *bytes, size_t size)
{
	struct connection *connection = self;

	if (!decoys_search_stream(connection->egress, &connection->decoys, bytes, size))
		return;

	scoped_free char *text =
		net_destination_text(with_address(connection, &connection->address));

	decoys_report(&connection->sender, text, connection->log_id);
}

static void relay(void *self, struct host_fd *guest, struct host_fd *server)
{
	struct connection *connection = self;

	inspector_begin(&connection->inspector, (struct claim_judge){allows_claim, connection});
	relay_start(connection->egress->relays, guest, server,
		    (struct relay_owner){connection->name ? &connection->inspector : NULL,
					 tolerates, on_ended, connection, search_for_decoys});
}

static void serve(struct connection *connection, struct host_fd *server)
{
	struct egress *egress = connection->egress;
	const struct net_destination destination =
		with_address(connection, connection->has_address ? &connection->address : NULL);
	scoped_free char *text = destination.name ? net_destination_text(destination)
						  : net_rule_allowing(destination);

	connection->log_id =
		connection_log_open(egress, ROUTE_OUTBOUND, &connection->sender, text, *server);
	if (broker_serves(egress, destination))
		broker_take(egress,
			    (struct broker_client){destination, &connection->sender,
						   connection->log_id, relay, on_ended, connection,
						   search_for_decoys},
			    &connection->guest, server);
	else
		relay(connection, &connection->guest, server);
}

static void on_dialled(void *self, int error, struct host_fd *socket)
{
	struct connection *connection = self;

	if (error) {
		fail_unreached(connection, error);
		return;
	}
	channel_answer(connection->egress, connection->ticket, UPLINK_CONNECTED, 0);
	guest_socket_open(connection->guest, connection->filler);
	serve(connection, socket);
}

static void judge(void *self);

/* With no rule for it, the loopback is the sandbox's own, where a closed port is nothing odd. */
static void refuse(struct connection *connection, struct net_destination destination,
		   struct net_decision decision)
{
	const bool is_local = !destination.name && net_address_is_loopback(destination.address);

	if (!is_local && decision.verdict == NET_UNLISTED &&
	    questions_ask(connection->egress, connection->sender.program, destination, judge,
			  connection)) {
		announce(connection);
		return;
	}
	if (is_local && decision.verdict == NET_UNLISTED) {
		scoped_free char *rule = net_rule_allowing(destination);

		report_refusal(connection->egress,
			       &(struct refusal){EGRESS_UNHEARD, &connection->sender, rule,
						 .option = "--allow-net", .value = rule});
		fail_unreached(connection, ECONNREFUSED);
		return;
	}
	report_decision(connection->egress, &connection->sender, destination, decision, NULL);
	fail(connection, is_local ? ECONNREFUSED : REFUSAL);
}

static void dial_allowed(struct connection *connection, const struct address_list *candidates)
{
	struct egress *egress = connection->egress;
	const uint16_t port = connection->ticket.address.port;
	struct address_list allowed = {0};

	connection->address_suffices = true;
	for (size_t i = 0; i < candidates->count; i++) {
		const struct in6_addr *address = &candidates->items[i];

		if (net_judge(&egress->rules, with_address(connection, address)).verdict !=
		    NET_ALLOWED)
			continue;
		address_list_add(&allowed, address);
		if (allowed.count == 1 ||
		    http_rules_govern(&egress->rules,
				      (struct net_destination){NULL, address, port}))
			connection->address = *address;
		connection->address_suffices &=
			net_judge(&egress->rules, (struct net_destination){NULL, address, port})
				.verdict == NET_ALLOWED;
	}

	const struct net_destination first =
		with_address(connection, allowed.count > 0 ? allowed.items : candidates->items);

	if (allowed.count == 0) {
		refuse(connection, first, net_judge(&egress->rules, first));
		return;
	}
	connection->has_address = true;
	announce(connection);
	if (proxy_serves(egress->proxy, first))
		proxy_dial(egress, first, on_dialled, connection);
	else
		dial_start(egress->loop, &allowed, port, on_dialled, connection);
}

static void on_resolved(void *self, int error, const struct known_name *known)
{
	(void)error;
	if (known)
		dial_allowed(self, &known->addresses);
	else
		fail_unreached(self, EHOSTUNREACH);
}

static void connect_by_name(struct connection *connection, const struct known_name *known)
{
	struct egress *egress = connection->egress;

	connection->name = &known->name;

	const struct net_destination destination = with_address(connection, NULL);
	const struct net_decision decision = net_judge(&egress->rules, destination);

	if (known->pinned) {
		dial_allowed(connection, &known->addresses);
	} else if (decision.verdict != NET_ALLOWED) {
		refuse(connection, destination, decision);
	} else if (proxy_serves(egress->proxy, destination) && net_proxy_may_resolve(decision)) {
		announce(connection);
		proxy_dial(egress, destination, on_dialled, connection);
	} else {
		if (!known_name_is_fresh(known))
			announce(connection);
		name_table_resolve(egress->names, &known->name, on_resolved, connection);
	}
}

static void judge(void *self)
{
	struct connection *connection = self;
	const struct net_endpoint *to = &connection->ticket.address;
	const struct known_name *known =
		name_table_find_stand_in(connection->egress->names, &to->address);

	if (to->port == 0)
		fail(connection, ECONNREFUSED);
	else if (known)
		connect_by_name(connection, known);
	else
		dial_allowed(connection, &(struct address_list){1, {to->address}});
}

void outbound_connect(struct egress *egress, const struct uplink_message *request,
		      struct host_fd *guest)
{
	const struct ticket ticket = {request->id, request->address};

	if (!host_fd_valid(*guest) || !egress_admit(egress)) {
		channel_answer(egress, ticket, UPLINK_CONNECTED, EADDRNOTAVAIL);
		return;
	}
	if (name_server_is_at(&ticket.address)) {
		channel_answer(egress, ticket, UPLINK_CONNECTED, 0);
		guest_socket_drop_filler(*guest, request->filler);
		name_server_take_stream(egress, guest, &request->sender);
		return;
	}

	struct connection *connection = must_have(malloc(sizeof(*connection)));

	*connection = (struct connection){.egress = egress,
					  .ticket = ticket,
					  .sender = request->sender,
					  .guest = host_fd_move(guest),
					  .filler = request->filler};
	judge(connection);
}
