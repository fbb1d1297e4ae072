/* Tells the launcher of each connection that is made, for the summary and the audit log. */
#pragma once

#include "netstack-shim/egress/relay/relay.h"

/* `peer` is the real socket. Returns the visit's number, which no other in this run has. */
uint64_t visit_begin(struct egress *egress, enum egress_route route, const char *program,
		     const char *destination, struct host_fd peer);
void visit_end(struct egress *egress, uint64_t visit, struct traffic traffic);

/* Relays with no inspection. The end of that ends the visit, and releases the connection. */
void visit_relay(struct egress *egress, uint64_t visit, struct host_fd *guest,
		 struct host_fd *peer);
