/* Netlink sockets. cordon-emulator answers their requests. */
#pragma once

#include "netstack-shim/sockets.h"

int netlink_bind(struct socket *socket, const struct net_address *address);
/* Only the kernel can be addressed. */
int netlink_check_destination(const struct net_address *address);
/* Delivers the answers to a datagram of requests. */
int netlink_answer(struct socket *socket, const void *data, size_t size);
