/* What no guest will take goes to the egress process, which judges it. See uplink.h. */
#pragma once

#include "netstack-shim/call.h"

/* These leave the socket connecting. -EAGAIN: egress is behind with its reading. */
int outside_connect(struct call *call, struct socket *socket, struct net_endpoint to);
/* To the path in the socket's `peer`. -ECONNREFUSED unless that is a socket file of the host's. */
int outside_connect_path(struct call *call, struct socket *socket);

bool outside_is_resolver(struct net_endpoint to);
/* Any answer is delivered to the socket later. */
int outside_ask_resolver(struct net *net, struct socket *socket, const void *query, size_t size);
/* Has the operator told, and returns the error. */
int outside_refuse_datagram(struct net *net, const struct socket *socket, struct net_endpoint to);

/* Acts on the messages that egress has sent. */
void outside_serve(struct net *net);
