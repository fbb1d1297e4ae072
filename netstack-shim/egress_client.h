/* What no guest will take goes to the egress process, which judges it. See uplink.h. */
#pragma once

#include "netstack-shim/call.h"

/* Leaves the socket connecting. Returns VFS_WAIT if egress is behind with its reading. */
int egress_client_connect(struct call *call, struct socket *socket, struct net_endpoint to);
/*
 * As egress_client_connect(), to the path in the socket's `peer`. Gives -ECONNREFUSED unless that
 * is a socket file of the host's.
 */
int egress_client_connect_path(struct call *call, struct socket *socket);

/* Where guests find the name server. */
#define RESOLVER \
	((struct net_endpoint){host_from_v4(UPLINK_RESOLVER_ADDRESS), UPLINK_RESOLVER_PORT})

/* An answer of the name server is delivered to the socket later. Egress only reports any other
 * datagram to the operator. */
int egress_client_send_datagram(const struct socket *socket, struct net_endpoint to,
				const void *data, size_t size);

/* Acts on the messages that egress has sent. */
void egress_client_serve(void);
