/* As much of NETLINK_ROUTE as it takes to list the interfaces and their addresses. */
#pragma once

#include "netstack-shim/sockets.h"

int netlink_bind(struct socket *socket, const struct net_address *address);
/* Only the kernel can be addressed. */
int netlink_check_destination(const struct net_address *address);
/* Delivers the answers to a datagram of requests. `data` is aligned as malloc(3) aligns. */
int netlink_answer(struct socket *socket, const void *data, size_t size);
