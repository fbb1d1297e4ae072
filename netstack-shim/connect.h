/* connect(2) for stream and seqpacket sockets. */
#pragma once

#include "netstack-shim/call.h"

int connect_stream(struct call *call, struct socket *socket, const struct net_address *address);

/* Ends an attempt. The filler must be gone by now. */
void connect_succeed(struct socket *socket);
/* Ends an attempt with a positive errno. */
void connect_fail(struct socket *socket, int error);

/* Brings the state of a connecting socket up to what the guest may have seen already. */
void connect_catch_up(struct socket *socket);
