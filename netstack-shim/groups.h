/* Multicast and broadcast. They reach the sandbox's own sockets, and never leave it. */
#pragma once

#include "netstack-shim/receive_queue.h"

/* Joins or leaves a group. Any other option gets -ENOPROTOOPT. */
int groups_set_option(struct socket *socket, const struct net_option *option);
int groups_deliver(const struct socket *sender, struct net_endpoint from, struct net_endpoint to,
		   struct datagram *datagram);
