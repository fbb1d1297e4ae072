#include "netstack-shim/egress/relay/connection_log.h"

#include <stdio.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/report.h"

struct logged_relay {
	struct egress *egress;
	uint64_t log_id;
};

static struct net_address_text address_of(struct host_fd peer)
{
	union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	} name = {.ipv6 = {0}};

	getpeername(peer.raw, &name.any, &(socklen_t){sizeof(name)});
	if (name.any.sa_family == AF_INET6)
		return net_address_format(&name.ipv6.sin6_addr, ntohs(name.ipv6.sin6_port));
	if (name.any.sa_family != AF_INET)
		return (struct net_address_text){""};

	const struct in6_addr address = net_address_of_ipv4(ntohl(name.ipv4.sin_addr.s_addr));

	return net_address_format(&address, ntohs(name.ipv4.sin_port));
}

uint64_t connection_log_open(struct egress *egress, enum egress_route route,
			     const struct sender *sender, const char *destination,
			     struct host_fd peer)
{
	struct egress_event event = {.kind = EGRESS_CONNECTED,
				     .id = egress->plan.first_number + ++egress->last_connection_id,
				     .route = route};

	egress_event_set_sender(&event, sender);
	EGRESS_SET(event.object, destination);
	if (egress->plan.is_audited) {
		EGRESS_SET(event.address, address_of(peer).text);
		report_event(&event);
	} else if (route == ROUTE_OUTBOUND) {
		report_once(egress, &event, destination);
	}
	return event.id;
}

void connection_log_close(struct egress *egress, uint64_t log_id, struct traffic traffic)
{
	if (egress->plan.is_audited)
		report_event(&(struct egress_event){
			.kind = EGRESS_DISCONNECTED, .id = log_id, .traffic = traffic});
}

static void on_ended(void *self, struct traffic traffic)
{
	scoped_free struct logged_relay *relay = self;

	connection_log_close(relay->egress, relay->log_id, traffic);
	egress_release(relay->egress);
}

void connection_log_relay(struct egress *egress, uint64_t log_id, struct host_fd *guest,
			  struct host_fd *peer)
{
	struct logged_relay *relay = must_have(malloc(sizeof(*relay)));

	*relay = (struct logged_relay){egress, log_id};
	relay_start(egress->relays, guest, peer,
		    (struct relay_owner){.ended = on_ended, .self = relay});
}
