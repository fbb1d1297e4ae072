/* Tells the launcher of each connection that is made, for the summary and the audit log. */
#pragma once

#include "netstack-shim/egress/relay/relay.h"

/* `peer` is the real socket. Returns the connection's id, which no other in this run has. */
uint64_t connection_log_open(struct egress *egress, enum egress_route route,
			     const struct sender *sender, const char *destination,
			     struct host_fd peer);
void connection_log_close(struct egress *egress, uint64_t log_id, struct traffic traffic);

/* Relays with no inspection. When the relay ends, that is logged and the connection is released. */
void connection_log_relay(struct egress *egress, uint64_t log_id, struct host_fd *guest,
			  struct host_fd *peer);
