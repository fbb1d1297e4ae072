/* The guests' name server. No query is ever forwarded: only a canonical, allowed name goes out. */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "protocol/uplink.h"

bool name_server_is_at(const struct net_endpoint *endpoint);

/* Answers a query. Any other datagram has been refused, and the operator is told. */
void name_server_take_datagram(struct egress *egress, const struct uplink_message *request);

/* Serves DNS over TCP. Takes `guest`, which is non-blocking and counts as a connection. */
void name_server_take_stream(struct egress *egress, struct host_fd *guest,
			     const struct sender *sender);
