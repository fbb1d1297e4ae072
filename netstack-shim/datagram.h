/* The guests' calls on UDP, Unix datagram and netlink sockets. */
#pragma once

#include "netstack-shim/call.h"

int datagram_connect(struct call *call, struct socket *socket, const struct net_address *address);
