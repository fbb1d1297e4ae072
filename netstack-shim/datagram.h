/* The guests' calls on UDP, Unix datagram and netlink sockets. */
#pragma once

#include "netstack-shim/call.h"

/* cordon does not see who makes a plain write, so that counts as the latest one noted. */
void datagram_note_sender(const struct call *call, struct socket *socket);
int datagram_connect(struct call *call, struct socket *socket, const struct net_address *address);
